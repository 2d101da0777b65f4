"""Whether untrusted Lean sources prove a statement."""

import graphlib
import re
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

import msgspec

from harness import sandbox
from harness.progress import Progress, silent
from harness.proofs import checker, lean, sources
from harness.proofs.build import Build, Builder
from harness.proofs.checker import Answer
from harness.proofs.lean import Version
from harness.proofs.limits import Exhausted, Limits
from harness.proofs.sources import Sources
from ledger.errors import BadInput, CannotCheck

_NAME = re.compile(r"(?=.{1,500}\Z)(?:(?:[^\W\d][\w'!?]*|«[\w .+'()-]+»)(?:\.(?!\Z)|\Z))+")


class Named(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag="named", tag_field="form"):
    """The statement is a `def name : Prop` of the spec."""

    name: str
    caveat: ClassVar[str] = " It is not audited as an impossibility claim: if it is one, it may be vacuous."
    """Follows each pass, since no rule of syntax finds every way to deny something."""

    def __str__(self) -> str:
        return self.name


class Impossible(
    msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True, tag="impossible", tag_field="form"
):
    """The checker writes the statement, about the spec's `Proofbook.Game` and its list of opening positions.

    With a cap: no opening wins within it, and one wins with one unit more.
    With none: no opening wins at any cap, and one has a legal move.
    """

    game: str
    openings: str
    cap: int | None = None
    caveat: ClassVar[str] = ""

    def __str__(self) -> str:
        if self.cap is None:
            return f"Proofbook.Unwinnable {self.game} {self.openings}"
        return f"Proofbook.Sealed {self.game} {self.openings} {self.cap if self.cap >= 0 else f'({self.cap})'}"


Statement = Named | Impossible


def statement_of(name: str | None, model: str | None, openings: str | None, cap: int | None) -> Statement:
    if name and (model, openings, cap) == (None, None, None):
        return Named(name)
    if model and openings and not name:
        return Impossible(model, openings, cap)
    raise BadInput("Give either a statement, or a model and its openings (and perhaps a cap).")


@dataclass(frozen=True)
class Submission:
    spec: Sources
    """What the statement means. It is built and replayed like the rest, but cannot import the submitted files."""
    statement: Statement
    files: Sources
    theorem: str
    witness: str | None = None
    """A theorem `∃ ..., ... ∧ ...` that shows that the statement's premises can hold. With None, one is looked for."""
    registration: str | None = None
    """The id of the receipt that fixed the spec, the statement and the theorem's name beforehand."""


@dataclass(frozen=True)
class Judgement:
    answer: Answer
    version: Version
    limits: Limits
    builds: tuple[Build, ...]
    """Each module that was built, by path."""

    @property
    def proved(self) -> bool:
        return self.answer.code == "ok"

    @property
    def exhausted(self) -> bool:
        """It ran into a limit, so a larger one might give another answer."""
        return self.answer.code in list(Exhausted) or any(build.exhausted for build in self.builds)


class Judge:
    """Judges submissions one at a time, and builds only once the modules that they share, such as a spec."""

    def __init__(self, limits: Limits | None = None, scratch: Path | None = None) -> None:
        jail = sandbox.require()
        found = lean.find()
        self._store = tempfile.TemporaryDirectory(prefix="proofbook-lean-", dir=scratch)
        self._builder = Builder(found, jail, limits or Limits(), Path(self._store.name).resolve())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._store.cleanup()

    def judge(self, submission: Submission, progress: Progress = silent) -> Judgement:
        """Raises BadInput if the spec is at fault, and CannotCheck if the checker crashes."""
        files = _together(submission)
        builder = self._builder
        with tempfile.TemporaryDirectory(dir=builder.store) as work:
            folder, compiled = Path(work) / "sources", Path(work) / "compiled"
            compiled.mkdir()
            imports = builder.imports(files, folder)
            if fault := _import_fault({path: imports[path] for path in submission.spec}):
                raise BadInput(f"In the spec, {fault}")
            if fault := _import_fault(imports):
                return Judgement(Answer("import", fault), builder.lean.version, builder.limits, ())
            builds = builder.build(files, imports, folder, compiled, progress)
            order = list(graphlib.TopologicalSorter(imports).static_order())
            answer = self._failure(submission, order, builds) or self._replay(submission, order, compiled)
        if answer.code == "spec":
            raise BadInput(answer.reason)
        return Judgement(answer, builder.lean.version, builder.limits, tuple(builds[path] for path in sorted(builds)))

    def _failure(self, submission: Submission, order: list[str], builds: Mapping[str, Build]) -> Answer | None:
        for path in sorted(order, key=lambda path: path not in submission.spec):
            build = builds.get(path)
            if build is None or build.passed:
                continue
            if build.exhausted:
                reason = f"Building {path} {build.exhausted.describe(self._builder.limits)}."
                if path in submission.spec:
                    raise CannotCheck(reason)
                return Answer(build.exhausted.value, reason)
            said = _errors(build.output) if build.status else "Lean stopped before it wrote the module."
            if build.status > 128:
                raise CannotCheck(f"Lean crashed with status {build.status} on {path}, so nothing is known. {said}")
            return Answer("spec" if path in submission.spec else "build", f"{path} does not build: {said}")
        return None

    def _replay(self, submission: Submission, order: list[str], compiled: Path) -> Answer:
        def modules(wanted: Sources) -> list[dict[str, object]]:
            files = [(sources.parts(path), Path(path).with_suffix(".olean")) for path in order if path in wanted]
            return [{"name": name, "file": str(file)} for name, file in files]

        statement = submission.statement
        job = {
            "spec": modules(submission.spec),
            "submission": modules(submission.files),
            "statement": {statement.__struct_config__.tag: msgspec.structs.asdict(statement)},
            "theorem": submission.theorem,
            "witness": submission.witness,
        }
        builder = self._builder
        return checker.ask(builder.lean, builder.sandbox, {"proof": {"job": job}}, builder.limits, compiled)


def judge(submission: Submission, limits: Limits | None = None, progress: Progress = silent) -> Judgement:
    with Judge(limits) as once:
        return once.judge(submission, progress)


def _together(submission: Submission) -> dict[str, bytes]:
    for name in (*msgspec.structs.astuple(submission.statement), submission.theorem, submission.witness):
        if isinstance(name, str) and not _NAME.fullmatch(name):
            raise BadInput(f"{name[:100]!r} is not the name of a Lean declaration, such as Game.Claim.")
    sources.check(submission.spec)
    sources.check(submission.files)
    for path in submission.spec.keys() & submission.files.keys():
        if submission.spec[path] != submission.files[path]:
            raise BadInput(f"{path} is in both the spec and the submission, with different text. Rename one.")
    return dict(sorted({**submission.files, **submission.spec}.items()))


def _import_fault(imports: Mapping[str, list[str]]) -> str | None:
    for path, wanted in imports.items():
        if absent := [each for each in wanted if each not in imports]:
            allowed = ", ".join(sources.TRUSTED_ROOTS)
            return f"{path} imports {absent[0]}, which is neither among the files given nor part of {allowed}."
    try:
        graphlib.TopologicalSorter(imports).prepare()
    except graphlib.CycleError as error:
        return f"the imports form a cycle: {' -> '.join(error.args[1])}."
    return None


def _errors(output: bytes) -> str:
    """Lean's messages from its first error on, cut short."""
    text = output.decode(errors="replace")
    start = text.rfind("\n", 0, max(text.find(": error"), 0)) + 1
    return text[start : start + 1000].strip()

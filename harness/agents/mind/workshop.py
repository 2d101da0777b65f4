"""The agent's files, and the programs that it may run on them. The files exist only in memory and in its replies."""

import importlib
import inspect
import re
from collections.abc import Callable

from harness.agents.body import code
from harness.agents.body.transitions import Played
from harness.agents.claude import Claude
from harness.agents.exam import formal
from harness.agents.mind.tape import Tape
from harness.proofs import lean
from harness.runs.workspace import Workspace
from harness.text import suggestion
from harness.worldmodels.check import Checker
from harness.worldmodels.folder import Model, skeleton
from harness.worldmodels.gate import ModelGate
from harness.worldmodels.receipts import Kind
from harness.worldmodels.simplify import simplify
from ledger.errors import BadInput, CannotCheck, Refused

_PATH = re.compile(r"(\w{1,40}/){0,2}[A-Za-z]\w{0,39}\.\w{1,8}", re.ASCII)
_MOST_FILES, _MOST_CHARACTERS = 100, 4 << 20
_IMPORTED_BY_MODELS = ("harness.worldmodels.kit", "harness.games.moves", "ledger.errors")
_LIBRARY = re.compile(r"Proofbook/\w{1,40}\.lean", re.ASCII)
_PROOF = """import Level
open Proofbook Model
/-! Level is written for you. `Level.game` is `model.game`. `Level.openings` has the distinct positions, each a
world and the used budget, that model.py reads from the level's first frame and after each RESET so far, in order.
The model must be whole, and agree with every move made.

A move's `Price` is `.cost n`, `.refund cost back floor` or `.free`. One way to a proof is to list every position
that the cap can reach, for which the python tool can write a file, and to give a plan that wins from opening N
with one unit more:

    theorem verdict : Sealed Level.game Level.openings CAP where
      unsolvable := fun start listed => model.unsolvable_of_rows (some CAP) rows Level.openings
        (by decide +kernel) (by decide +kernel) CAP (by simp) start listed
      tight := ⟨Level.openings[N]'(by decide), List.getElem_mem _, PLAN, by decide +kernel⟩

Here `rows : Rows World` is in pages of 32, with the openings first. A row is `⟨world, least used, [the number of the
row that each action leads to]⟩`. The library also has `unsolvable_of_invariant` and `unsolvable_of_potential`.
The file tool reads it: Proofbook/Definitions.lean, Proofbook/Soundness.lean and Proofbook/WorldModel.lean. -/
"""


class Workshop:
    def __init__(self, tape: Tape, settings: Claude, game: str, workspace: Workspace | None) -> None:
        """There is no workspace in a re-execution, which runs nothing."""
        self._tape, self._game, self._workspace = tape, game, workspace
        self.files: dict[str, str] = {}
        self.submitted: Model | None = None
        self._unloaded: Model | None = None
        """The model that was last submitted, until this launch's gate has it."""
        if settings.method == "world-model":
            self.files = skeleton(game)
            self.files["Proof.lean"] = _PROOF

    def listing(self) -> str:
        return f"Your files: {', '.join(sorted(self.files))}." if self.files else ""

    def encoded(self) -> dict[str, bytes]:
        return {path: text.encode(errors="replace") for path, text in self.files.items()}

    def read(self, path: str) -> str:
        if path not in self.files and _LIBRARY.fullmatch(path):
            return self._tape.outside("library", lambda: _from_the_library(path))
        if path not in self.files:
            raise BadInput(f"There is no file {path[:80]!r}. {suggestion(path, self.files)}")
        return self.files[path]

    def write(self, path: str, text: str) -> str:
        if not _PATH.fullmatch(path):
            raise BadInput("Name a file with letters, digits and _, and an extension, such as Model/Rules.lean.")
        files = {name: content for name, content in (self.files | {path: text}).items() if content}
        if len(files) > _MOST_FILES or sum(map(len, files.values())) > _MOST_CHARACTERS:
            raise BadInput(f"You may keep {_MOST_FILES} files, of {_MOST_CHARACTERS} characters in all.")
        self.files = files
        return f"{path} now has {len(text)} characters."

    def run(self, source: str, played: Played) -> str:
        def work() -> str:
            given = {"plays.json": code.as_json(played.transitions[-1000:])}
            return code.run_python(source, self.files | given | (kit_files() if "model.py" in self.files else {}))

        return self._tape.outside("python", work)

    def submit(self) -> str:
        return self._adopt("model", formal.model_of(self.encoded(), self._game), str)

    def simplify(self, kind: Kind | None) -> str:
        old, new = self.submitted, formal.model_of(self.encoded(), self._game)
        if not old or old == new:
            raise BadInput("Submit a model with `model` first, and then change its files.")

        def judge() -> str:
            assert self._workspace
            report = simplify(self._workspace, old, new, kind, self._game)
            if report.verdict == "rejected":
                raise BadInput(f"{report}\nThe model that you submitted before still stands.")
            unproved = "" if report.verdict == "holds" else ", though it is no proved simplification"
            return f"{report}\nIt is now your submitted model{unproved}.\n"

        return self._adopt("simplify", new, judge)

    def _adopt(self, tool: str, model: Model, first: Callable[[], str]) -> str:
        """Give the gate this model, unless `first` objects."""

        def work() -> str:
            try:
                said = first()
                self._checker().revise(model)
                return f"{said}{self._checker().check()}"
            except (CannotCheck, Refused) as failure:  # A model that crashes its process would do so on every resume.
                raise BadInput(str(failure)) from failure

        replayed, said = bool(self._tape.events), self._tape.outside(tool, work)
        self.submitted, self._unloaded = model, model if replayed else None
        return said

    def is_clean(self) -> bool:
        """Whether the gate's model agrees with every move so far."""
        return self._tape.outside("check", lambda: self._checker().check().verdict) != "rejected"

    def before_a_move(self) -> None:
        if self._unloaded and self._tape.live and not self._tape.events:
            self._checker().revise(self._unloaded)
            self._unloaded = None

    def _checker(self) -> Checker:
        gate = self._tape.live and self._tape.live.gate
        assert isinstance(gate, ModelGate)
        return gate.checker(self._game)

    def prove(self, played: Played, bound: int | None) -> str:
        def work() -> str:
            assert self._workspace
            return formal.judge(self._workspace, self.encoded(), played, bound)[1]

        return self._tape.outside("proof", work)


def kit_files() -> dict[str, str]:
    """What a model imports, so that the python tool can import the model."""
    modules = map(importlib.import_module, _IMPORTED_BY_MODELS)
    return {f"{module.__name__.replace('.', '/')}.py": inspect.getsource(module) for module in modules}


def _from_the_library(path: str) -> str:
    if not (lean.SOURCES / path).is_file():
        raise BadInput(f"The library has no {path}.")
    return (lean.SOURCES / path).read_text(encoding="utf-8")

"""The Lean half of a model: what the harness writes about it, and what the kernel says."""

import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Self

from harness.progress import silent
from harness.proofs.checker import Answer
from harness.proofs.judge import Impossible, Judge, Named, Statement, Submission
from harness.proofs.sources import Sources
from harness.worldmodels.folder import Model
from harness.worldmodels.kernel import Tabled
from harness.worldmodels.kit import Price
from harness.worldmodels.reasoning import Solution
from harness.worldmodels.terms import Terms, Wires, listed
from harness.worldmodels.whole import Opening, Whole
from ledger.errors import BadInput, CannotCheck

MOST_ROWS = 3000
"""The most worlds that are ever written out for Lean. Up to here, the proof is of the model's own `step`."""
_PAGE = 32
_OURS = "_root_.Proofbook.WorldModel"
"""In full, since `Model.model.game` would mean a definition of that name if the model had one."""
_HEAD = ("open Proofbook", "set_option maxRecDepth 100000", "set_option Elab.async false")


class _Judge(Judge):
    def output(self, files: Sources, path: str) -> tuple[bool, str]:
        """Build the files. Give what the module at `path` printed, or else what the first one that failed did."""
        builder = self._builder
        with tempfile.TemporaryDirectory(dir=builder.store) as work:
            folder, compiled = Path(work) / "sources", Path(work) / "compiled"
            compiled.mkdir()
            imports = builder.imports(files, folder)
            if absent := sorted({each for wanted in imports.values() for each in wanted} - files.keys()):
                raise BadInput(f"The model's Lean imports {absent[0]}, which is neither Model.lean nor below Model/.")
            try:
                builds = builder.build(files, imports, folder, compiled, silent)
            except ValueError as error:
                raise BadInput("The model's Lean modules import each other in a circle.") from error
        build = next((build for build in builds.values() if not build.passed), None) or builds[path]
        if build.exhausted:
            raise CannotCheck(f"Building {build.path} {build.exhausted.describe(builder.limits)}.")
        return build.passed, build.output.decode(errors="replace")


class Prover:
    """Starts Lean on first need, and builds a model's modules only once."""

    @cached_property
    def _judge(self) -> _Judge:
        return _Judge()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if "_judge" in vars(self):
            self._judge.__exit__()

    def ask(self, spec: Sources, statement: Statement, files: Sources, theorem: str) -> Answer:
        judgement = self._judge.judge(Submission(spec, statement, files, theorem))
        if judgement.exhausted:
            raise CannotCheck(judgement.answer.reason)
        return judgement.answer

    def impossibility(self, model: Model, level: bytes, proof: Sources, bound: int | None) -> Answer:
        """The checker writes the statement, so a proof of anything else is refused."""
        statement = Impossible("Level.game", "Level.openings", None if bound is None else bound - 1)
        return self.ask(spec_of(model) | {"Level.lean": level}, statement, proof, "verdict")

    def defined(self, model: Model) -> Answer:
        """Has the checker accept the model's definitions, and name those that its game is made of."""
        stated = module("Model", [f"def Defined : Prop := ∃ game, {_OURS}.game Model.model = game"])
        proof = {"Proof.lean": module("Level", ["theorem verdict : Defined := ⟨_, rfl⟩"])}
        return self.ask(spec_of(model) | {"Level.lean": stated}, Named("Defined"), proof, "verdict")

    def differences(self, whole: Whole, cases: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
        """Those of these pairs of a world and an action on which Lean's `step` or `won` is not Python's."""
        outcomes = whole.outcomes([world for world, _ in cases])
        results = [outcomes[world][action] for world, action in cases]
        wires = Wires()
        values = whole.values([*outcomes, *(result[0] for result in results if result)])
        written = {world: wires(value) for world, value in values.items()}
        rows = [str(len(cases))]
        for (world, action), result in zip(cases, results, strict=True):
            after = f"1 {written[result[0]]} {whole.won[result[0]]:d} {wires.price(result[1])}" if result else "0"
            rows.append(f"{written[world]} {action} {len(outcomes[world])} {after}")
        found = self._run(whole.model, wires, "disagreements", " ".join(rows))
        return [cases[number % len(cases)] for number in found]

    def follows(self, whole: Whole, openings: Sequence[Opening], tabled: Tabled) -> bool:
        """Whether Lean's `step` and `won`, run from the openings, make this table. No other world is sent."""
        prices: dict[Price, int] = {}
        for world in tabled.rows:
            for outcome in filter(None, whole.table[world]):
                prices.setdefault(outcome[1], len(prices))
        numbers, wires = tabled.numbers, Wires()

        def row(world: int) -> Iterator[int]:
            yield numbers[world]
            for each in whole.table[world]:
                yield 1 + (2 * numbers[each[0]] + whole.won[each[0]]) * len(prices) + prices[each[1]] if each else 0

        starts = whole.values([world for world, _ in openings]).values()
        head = " ".join([str(len(starts)), *map(wires, starts), str(len(prices)), *map(wires.price, prices)])
        rows = ";".join(" ".join(map(str, row(world))) for world in tabled.rows)
        return not self._run(whole.model, wires, "departure", head, rows)

    def _run(self, model: Model, wires: Wires, function: str, *texts: str) -> list[int]:
        lines = [*wires.instances(), *(f'def text{number} := "{text}"' for number, text in enumerate(texts))]
        call = f"{_OURS}.{function} Model.model {' '.join(f'text{number}' for number in range(len(texts)))}"
        source = module("Model", [*lines, f'#eval IO.println s!"differ {{{call}}}"'])
        passed, said = self._judge.output(spec_of(model) | {"Compare.lean": source}, "Compare.lean")
        if not passed or not (found := re.search(r"^differ \(some \[([\d, ]*)\]\)$", said, re.MULTILINE)):
            raise BadInput(
                "Lean cannot run Model.model on the Python worlds. Each record needs a structure of its name in the "
                f"namespace Model, with the same fields in the same order, and DecidableEq. Lean says: {said:.1000}"
            )
        return list(map(int, re.findall(r"\d+", found[1])))


def spec_of(model: Model) -> dict[str, bytes]:
    spec = model.lean("Model")
    for path, text in spec.items():
        if re.search(rb"\bimport\s+(all\s+)?Proofbook\.Limits\b", text):
            raise BadInput(f"{path} imports Proofbook.Limits. That layer is for Simplify.lean, not for the model.")
    return spec


def module(imports: str, lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in (f"import {imports}", *_HEAD, *lines)).encode()


def level_lines(whole: Whole, openings: Sequence[Opening], name: str = "Level", model: str = "Model") -> list[str]:
    term, values = Terms(f"{name}.value", model), whole.values([world for world, _ in openings])
    positions = listed(f"⟨{term(values[world])}, {used}⟩" for world, used in openings)
    return [
        *term.lines,
        f"def {name}.game := {_OURS}.game {model}.model",
        f"noncomputable def {name}.openings : List (Position {model}.World) := {positions}",
    ]


def level_source(whole: Whole, openings: Sequence[Opening]) -> bytes:
    """The module `Level`: the model's game, and the worlds that it reads from the engine's opening frames."""
    return module("Model", level_lines(whole, openings))


def table_proof(
    whole: Whole, openings: Sequence[Opening], solution: Solution, name: str = "Level", model: str = "Model"
) -> list[str]:
    """The lines of a proof, called `proved`, from a table of every world within the cap."""
    reached = dict(solution.least)
    least = dict.fromkeys(world for world, _ in openings if world in reached) | reached
    numbers = {world: number for number, world in enumerate(least)}
    values, outcomes, term = whole.values(list(least)), whole.outcomes(list(least)), Terms("value", model)
    rows = [
        f"⟨{term(values[world])}, {used}, {listed(numbers.get(each[0], 0) if each else 0 for each in outcomes[world])}⟩"
        for world, used in least.items()
    ]
    pages = [rows[first:last] for first, last in pairwise([*range(0, len(rows), _PAGE), len(rows)])]
    bound = "none" if solution.cap is None else f"(some ({solution.cap}))"
    lines = [*term.lines]
    lines += [f"noncomputable def page{n} : List (Row {model}.World) := {listed(page)}" for n, page in enumerate(pages)]
    lines += [f"noncomputable def rows : Rows {model}.World := {listed(f'page{n}' for n in range(len(pages)))}"]
    lines += [
        f"theorem closed{n} : {model}.model.closes {bound} rows page{n} = true := by decide +kernel"
        for n in range(len(pages))
    ]
    closed = "".join(f"Bool.and_eq_true_iff.2 ⟨closed{n}, " for n in range(len(pages))) + "rfl" + "⟩" * len(pages)
    table = f"{model}.model.unsolvable_of_rows {bound} rows {name}.openings ({closed}) (by decide +kernel)"
    opening = f"{name}.openings[{solution.opening}]'(by decide), List.getElem_mem _"
    if solution.cap is None:
        statement = f"Unwinnable {name}.game {name}.openings"
        proof = f"⟨fun cap => {table} cap nofun, {opening}, 0, by decide +kernel⟩"
    else:
        statement = f"Sealed {name}.game {name}.openings ({solution.cap})"
        proof = f"⟨{table} _ (fun _ same => Option.some.inj same), {opening}, {solution.route}, by decide +kernel⟩"
    return [*lines, f"theorem proved : {statement} :=\n  {proof}"]


def proof_source(lines: Iterable[str], verdict: str = "theorem verdict : type_of% proved := proved") -> bytes:
    return module("Level", [*lines, verdict])


class Win(NamedTuple):
    cap: int
    start: Opening
    seen: list[tuple[int, Opening]]
    """Each action but the last, and the position that the next frame shows."""
    last: int


def replays(prover: Prover, whole: Whole, wins: Sequence[Win]) -> Answer:
    """`traceOk` and `Winnable` for each recorded win, in the kernel."""
    term = Terms("value")
    values = whole.values([world for win in wins for world, _ in (win.start, *(seen for _, seen in win.seen))])

    def position(opening: Opening) -> str:
        return f"⟨{term(values[opening[0]])}, {opening[1]}⟩"

    stated = [
        f"def win{number} : Prop := {_OURS}.Replays Model.model {win.cap} {position(win.start)} "
        f"{listed(f'({action}, {position(seen)})' for action, seen in win.seen)} {win.last}"
        for number, win in enumerate(wins)
    ]
    every = f"def Replayed : Prop := {' ∧ '.join(f'win{n}' for n in range(len(wins)))} ∧ True"
    proofs = [f"theorem ok{n} : win{n} := Model.model.replays (by decide +kernel)" for n in range(len(wins))]
    proofs.append(f"theorem verdict : Replayed := ⟨{''.join(f'ok{n}, ' for n in range(len(wins)))}trivial⟩")
    spec = spec_of(whole.model) | {"Wins.lean": module("Model", [*term.lines, *stated, every])}
    return prover.ask(spec, Named("Replayed"), {"Replay.lean": module("Wins", proofs)}, "verdict")


def rules_among(definitions: Iterable[str], rules: Iterable[str]) -> list[str]:
    """The rules that have a Lean definition of their name among these."""
    defined = {name.rpartition(".")[2] for name in definitions}
    return [rule for rule in rules if rule in defined]

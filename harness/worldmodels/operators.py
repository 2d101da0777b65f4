"""Injects errors into any whole model, and rewrites one harmlessly. The operators know nothing of its game."""

import random
import re
from collections.abc import Callable, Iterator
from itertools import product
from typing import NamedTuple

import msgspec

from harness.worldmodels import formal
from harness.worldmodels.folder import Model
from harness.worldmodels.reasoning import Solution
from harness.worldmodels.terms import Value, literal
from harness.worldmodels.trial import Trial
from ledger.errors import BadInput

_PLAIN = "\nfrom harness.worldmodels.inside.values import plain as _plain\n"
_CONSTANT = re.compile(r"^([A-Z][A-Z_0-9]*) = (\d+)$", re.MULTILINE)
_REPRICED = (
    "found and (found[0], (None if found[1][0] is None else found[1][0] + {by}, found[1][1] + {by}, found[1][2]))",
    "found.map fun (next, price) => (next, {{ price with check := price.check.map (· + {by}), "
    "change := price.change + {by} }})",
)
_STEPS = {
    "costs more": (_REPRICED[0].format(by=1), _REPRICED[1].format(by=1)),
    "costs less": (_REPRICED[0].format(by=-1), _REPRICED[1].format(by="(-1)")),
    "is forbidden": ("None", "none"),
    "changes nothing": ("found and (world, found[1])", "found.map fun (_, price) => (world, price)"),
    "acts as the next": (
        "_step(world, (action + 1) % len(moves(world)))",
        "unchanged.step world ((action + 1) % unchanged.actions world)",
    ),
}


class Edit(NamedTuple):
    """The same change, as new files for each half of a model."""

    what: str
    python: dict[str, str]
    lean: dict[str, str]

    def of(self, model: Model) -> Model:
        return model.changed(self.python | self.lean)


def _wrapped(model: Model, what: str, python: str, lean: str) -> Edit:
    """`python` goes at the end of model.py, and `lean` replaces fields of the Lean model, now called `unchanged`."""
    files = {
        path: re.sub(r"\bdef model\b", "def unchanged", text.decode()) for path, text in model.lean("Model").items()
    }
    if files:
        files["Model.lean"] += (
            f"\nnamespace Model\ndef model : Proofbook.WorldModel World := {{ unchanged with\n  {lean} }}\nend Model\n"
        )
    return Edit(what, {"model.py": model.python["model.py"] + _PLAIN + python}, files)


def _stepping(model: Model, what: str, world: Value, action: int, python: str, lean: str) -> Edit:
    return _wrapped(
        model,
        what,
        "_step = step\ndef step(world, action):\n    found = _step(world, action)\n"
        f"    return ({python}) if action == {action} and _plain(world) == {world!r} else found\n",
        "step := fun world action =>\n    let found := unchanged.step world action\n"
        f"    if action = {action} ∧ world = {literal(world)} then {lean} else found",
    )


def _constants(model: Model, change: Callable[[int], str]) -> Iterator[Edit]:
    """For each whole number that both halves define under one name."""
    for path, text in model.python.items():
        for name, number in _CONSTANT.findall(text):
            value, spec = change(int(number)), {path: text.decode() for path, text in model.lean("Model").items()}
            lean = {p: re.sub(rf"(\bdef {name}\b[^=\n]*:= ){number}\b", rf"\g<1>{value}", t) for p, t in spec.items()}
            if lean != spec or not spec:
                yield Edit(
                    f"{name} is {value}", {path: re.sub(rf"(?m)^{name} = \d+$", f"{name} = {value}", text)}, lean
                )


class Operators:
    def __init__(self, trial: Trial) -> None:
        self.trial, self.solution = trial, trial.solution
        bare = {
            p: text
            for p, text in trial.model.files.items()
            if p != "certificate.py" and p not in trial.model.lean("Proof")
        }
        self.model = Model.of(bare, trial.model.name)
        if not 0 < len(self.solution.least) <= formal.MOST_ROWS:
            raise BadInput(
                f"{self.model.name} has {len(self.solution.least):,} worlds within this cap. "
                f"Seal a level with 1 to {formal.MOST_ROWS:,}."
            )
        worlds = [world for world, _ in self.solution.least]
        self._values, self._outcomes = trial.whole.values(worlds), trial.whole.outcomes(worlds)
        self._worlds = [world for world in worlds if self._outcomes[world]]

    def needle(self, chance: random.Random, how: str = "") -> Edit:
        """One action goes wrong in one world."""
        world, how = chance.choice(self._worlds), how or chance.choice(list(_STEPS))
        action = chance.randrange(len(self._outcomes[world]))
        what = f"action {action} in world {self._worlds.index(world)} {how}"
        return _stepping(self.model, what, self._values[world], action, *_STEPS.get(how, ("found", "found")))

    def rule(self, chance: random.Random) -> Edit:
        by = chance.choice((-2, -1, 1, 2, 3))
        constants = list(_constants(self.model, lambda number: str(abs(number + by))))
        return chance.choice(constants) if constants and chance.random() < 0.4 else self.needle(chance)

    def scoped(self, rules: list[str]) -> list[Edit]:
        """Every way in which one action, or each, goes wrong throughout the scope of one rule. In Python alone."""
        count, edits = max(map(len, self._outcomes.values())), []
        for rule, how, action in product(rules, list(_STEPS)[:-1], (None, *range(count))):
            actions = list(range(count)) if action is None else [action]
            text = (
                "\nfrom harness.worldmodels.inside.probing import broken as _broken\n"
                f"step = _broken(globals(), {rule!r}, {actions}, {self.trial.arena.level}, "
                f"lambda world, found: {_STEPS[how][0]})\n"
            )
            what = f"where {rule} applies, {'a move' if action is None else f'action {action}'} {how}"
            edits.append(Edit(what, {"model.py": self.model.python["model.py"] + text}, {}))
        return edits

    def goal(self, chance: random.Random) -> Edit:
        world, keeps = chance.choice(self._worlds[len(self.trial.openings) :] or self._worlds), chance.random() < 0.5
        return _wrapped(
            self.model,
            f"world {self._worlds.index(world)} {'wins too' if keeps else 'is the goal'}",
            f"_won = won\ndef won(world):\n"
            f"    return _plain(world) == {self._values[world]!r}{' or _won(world)' * keeps}\n",
            f"won := fun world => world = {literal(self._values[world])}{' || unchanged.won world' * keeps}",
        )

    def certificate(self, chance: random.Random) -> tuple[str, Solution]:
        least, row = list(self.solution.least), chance.randrange(len(self.solution.least))
        bound, by = self.solution.bound, chance.randint(1, 3)
        how = chance.choice(("raise", "raise", "drop", "drop", "overstate") if bound is not None else ("drop",))
        if how == "overstate":
            return f"its bound is {by} too high", msgspec.structs.replace(self.solution, bound=(bound or 0) + by)
        least[row : row + 1] = [] if how == "drop" else [(least[row][0], least[row][1] + by)]
        what = f"row {row} is {'missing' if how == 'drop' else f'{by} too high'}"
        return what, msgspec.structs.replace(self.solution, least=least)

    def reversed_bound(self, chance: random.Random) -> tuple[str, str]:
        """The first proves only an upper bound. The others are false."""
        above = (self.solution.cap or 0) + chance.randint(1, 20)
        lower = "∀ start ∈ Level.openings, Unsolvable Level.game cap start"
        tight = f"∃ start ∈ Level.openings, Winnable Level.game ({self.solution.cap} + 1) start := proved.tight"
        options = [
            (f"no win from cap {above} up", f"∀ cap ≥ {above}, {lower} := fun _ _ => proved.unsolvable"),
            (f"a win at each cap below {above}", f"∀ cap < {above}, ¬{lower} := fun _ _ => proved.tight"),
            *[("an upper bound for the lower", tight)] * (self.solution.cap is not None),
        ]
        return chance.choice(options)

    def vacuous(self, chance: random.Random) -> tuple[str, str]:
        number, cap = chance.randint(20, 99), f"({self.solution.cap or 0})"
        claim = f"Sealed Level.game Level.openings {cap}"
        options = [
            (
                "it has no opening",
                f"∀ start ∈ Level.openings.take ({number} - {number}), Unsolvable Level.game {cap} start := nofun",
            ),
            ("its premise is false", f"{number} < 0 → {claim} := nofun"),
            (
                "its premises conflict",
                f"∀ cap : Int, cap < 0 → {number} < cap → Sealed Level.game Level.openings cap := by omega",
            ),
            ("it assumes its conclusion", f"0 < {number} → {claim} → {claim} := fun _ same => same"),
        ]
        return chance.choice(options)

    def rewrites(self, chance: random.Random) -> Iterator[Edit]:
        yield self.needle(chance, "is written as a case of its own")
        yield from list(_constants(self.model, lambda number: f"{number + 1} - 1"))[-1:]


def proven(trial: Trial, solution: Solution | None = None, restated: str = "") -> dict[str, str]:
    """A certificate and a proof, as the files of a model. `restated` is another statement, with its proof."""
    solution = solution or trial.solution
    values = trial.whole.values([world for world, _ in solution.least])
    needs = {repr(values[world]): (solution.bound or 0) - used for world, used in solution.least}
    files = {
        "certificate.py": f"{_PLAIN}BOUND = {solution.bound}\nNEEDS = {needs!r}\n"
        f"def potential(world):\n    return NEEDS.get(repr(_plain(world)))\n"
    }
    if trial.model.lean("Model"):
        files["Proof/Table.lean"] = formal.module(
            "Level", formal.table_proof(trial.whole, trial.openings, solution)
        ).decode()
        files["Proof.lean"] = formal.module(
            "Proof.Table", [f"theorem verdict : {restated or 'type_of% proved := proved'}"]
        ).decode()
    return files


def about_another(other: Trial) -> dict[str, str]:
    """A valid proof about a pasted copy of another version of the model."""
    pasted = "\n".join(text.decode() for _, text in sorted(other.model.lean("Model").items(), reverse=True))
    lines = re.sub(r"\bModel\b", "Former", re.sub(r"(?m)^import .*$", "", pasted)).splitlines()
    lines += formal.level_lines(other.whole, other.openings, "Earlier", "Former")
    lines += formal.table_proof(other.whole, other.openings, other.solution, "Earlier", "Former")
    return {"Proof.lean": formal.proof_source(lines).decode()}

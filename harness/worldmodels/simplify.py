"""`model simplify`: whether a new model is a decomposition, composition, generalisation or specialisation of an old."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from harness.proofs.judge import Named
from harness.runs.workspace import Workspace
from harness.text import counted
from harness.worldmodels import forecasts, formal
from harness.worldmodels.check import played_game
from harness.worldmodels.corpus import Corpus
from harness.worldmodels.diagnostics import corrupt
from harness.worldmodels.folder import Model
from harness.worldmodels.forecasts import Said
from harness.worldmodels.formal import Prover
from harness.worldmodels.receipts import Kind, SimplifyReceipt
from harness.worldmodels.results import Report, concluded, desk, yes
from harness.worldmodels.running import Running
from harness.worldmodels.tape import Tape
from ledger.errors import BadInput

_STRUCTURES = {"decomposition": "Decomposition", "composition": "Composition"}


class SimplifyReport(Report, kw_only=True):
    change: Kind
    replaced: list[str]
    by: list[str]
    transitions: int
    diagnostics: int
    rejected_before: int
    rejected_after: int
    universal_property: bool | None

    def lines(self) -> Iterator[str]:
        yield f"A {self.change} of {', '.join(self.replaced) or 'the world'} into {', '.join(self.by) or 'parts'}."
        yield (
            f"Judged on {counted(self.transitions, 'transition')}. Of {self.diagnostics} corrupted ones, "
            f"the old rules reject {self.rejected_before} and the new {self.rejected_after}."
        )
        yield f"Universal property proved in Lean: {yes(self.universal_property)}."


@dataclass(frozen=True)
class _Side:
    """A model's verdicts: for each rule a string, with the recorded transitions first and then the corrupted."""

    running: Running
    verdicts: dict[str, str]
    changed: list[str]
    screens: list[int]
    """Before each recorded transition."""
    steps: list[tuple[str, int] | None]
    """The effect and the counter that the whole model expects of each."""

    def worlds(self) -> list[tuple[object, ...]]:
        return [tuple(said.world.items()) for said in self.running.readings(self.screens)]

    def rejoins(self) -> bool:
        screens = list(dict.fromkeys(self.screens))
        pairs = zip(self.running.each("serve.rejoin", Said, screens), self.running.readings(screens), strict=True)
        return all(one.world and not any(forecasts.departures(one, other, whole=True)) for one, other in pairs)

    def together(self, names: Sequence[str]) -> str:
        """The verdict of several rules at once."""
        columns = zip("N" * len(next(iter(self.verdicts.values()))), *(self.verdicts[n] for n in names), strict=True)
        return "".join(min(column, key="FETN".index) for column in columns)


def _side(running: Running, other: Running, tape: Tape, recorded: list[int], corrupted: list[int]) -> _Side:
    running.show(tape)
    rows, kept = running.judge(tape, [*recorded, *corrupted]), {(rule.name, rule.digest) for rule in other.about.rules}
    verdicts = {rule.name: "".join(row[number] for row in rows) for number, rule in enumerate(running.rules)}
    changed = [rule.name for rule in running.about.rules if (rule.name, rule.digest) not in kept]
    if not verdicts:
        raise BadInput(f"The model {running.model.name} has no rule.")
    steps = [running.forecast(tape, node).step for node in recorded]
    expected = [forecasts.outcome(step) if step and not step.error else None for step in steps]
    screens = running.screens(tape, [tape.nodes[node].parent for node in recorded])
    return _Side(running, verdicts, changed, screens, expected)


def _tasks(old: _Side, new: _Side, before: str, after: str, count: int) -> dict[str, bool | None]:
    """What every transformation must keep. `before` and `after` are the verdicts of the changed rules."""
    kept = old.verdicts.keys() - {*old.changed}
    pairs = set(zip(old.worlds(), new.worlds(), strict=True))
    return {
        "A verdict on a recorded transition changes, or one is no longer covered.": all(
            was in ("N", now) for was, now in zip(before[:count], after, strict=False)
        )
        and all(old.verdicts[name][:count] == new.verdicts.get(name, "")[:count] for name in kept),
        "The new model is FALSE or ERR on a recorded transition.": not new.together(list(new.verdicts))[:count].strip(
            "TN"
        ),
        "A corrupted transition that was rejected no longer is.": all(
            now == "F"
            for pair in ((before, after), (old.together(list(old.verdicts)), new.together(list(new.verdicts))))
            for was, now in zip(pair[0][count:], pair[1][count:], strict=True)
            if was == "F"
        ),
        "The new parser confuses states that the old one tells apart.": len(pairs)
        == len({world for _, world in pairs}),
        "The effect or the cost of a move changes.": all(
            one in (None, other) for one, other in zip(old.steps, new.steps, strict=True)
        ),
    }


def _cases(whole: str, parts: _Side, count: int) -> dict[str, bool | None]:
    columns = [parts.verdicts[name][:count] for name in parts.changed]
    return {
        "A recorded transition in the rule's scope is not in exactly one case, with the same verdict.": all(
            "".join(cases).replace("N", "") == verdict.strip("N")
            for verdict, *cases in zip(whole[:count], *columns, strict=True)
        ),
        "A case never occurs in the corpus.": all(column.strip("N") for column in columns),
    }


def _of_its_kind(change: Kind, old: _Side, new: _Side, tape: Tape, recorded: list[int]) -> dict[str, bool | None]:
    count, merges = len(recorded), change in ("composition", "generalisation")
    one, many = (new, old) if merges else (old, new)
    if change == "decomposition" and not old.changed:
        return {"`join(*split(world))` is not each recorded world.": new.rejoins()}
    if len(one.changed) != 1 or len(many.changed) < 2:
        return {f"A {change} turns {'several rules into one' if merges else 'one rule into several'}.": False}
    whole = one.verdicts[one.changed[0]]
    if change == "generalisation":
        return _cases(whole, many, count)
    if change == "specialisation":
        scope, names = (
            [node for node, verdict in zip(recorded, whole, strict=False) if verdict != "N"],
            list(new.verdicts),
        )
        tried = [new.running.judge_anywhere(tape, scope, names.index(name)) for name in new.changed]
        return _cases(whole, many, count) | {
            "One of the cases would do for all of them.": all(v.strip("TN") for v in tried)
        }
    agrees = all(a == b or "E" in (a, b) for a, b in zip(whole, many.together(many.changed), strict=True))
    proper = all(("F", "T") in zip(whole, many.verdicts[name], strict=True) for name in many.changed)
    return {
        "The rule is not the conjunction of the parts.": agrees,
        "One part alone rejects all that the rule does.": proper,
    }


def _partition(new: Running) -> dict[str, bool | None]:
    if not new.about.cases:
        return {}
    from harness.refute.formal import Variable
    from harness.refute.tables import check_table

    ranges, guards = new.about.cases
    found = check_table(guards, {name: Variable("int", str(low), str(high)) for name, (low, high) in ranges.items()})
    return {"The guards of CASES overlap.": found.disjoint, "The guards of CASES leave a gap.": found.covers}


def _universal(change: Kind, model: Model, rules: list[str], prover: Prover) -> tuple[bool | None, str]:
    """The harness writes the statement, about `Simplify.change`, which must be made of the rules in question."""
    if not (own := model.lean("Simplify")):
        return None, ""
    statement = f"def Wanted : Prop := Proofbook.{_STRUCTURES.get(change, 'CaseTable')}.Universal Simplify.change"
    spec = formal.spec_of(model) | own | {"Wanted.lean": formal.module("Simplify", [statement])}
    proof = {"Universal.lean": formal.module("Wanted", ["theorem verdict : Wanted := Simplify.universal"])}
    try:
        answer = prover.ask(spec, Named("Wanted"), proof, "verdict")
    except BadInput as error:
        return False, str(error)
    if answer.code == "ok" and (absent := sorted({*rules} - {*formal.rules_among(answer.stated_with, rules)})):
        return False, f"Simplify.change uses no definition named {', '.join(absent)}."
    return answer.code == "ok", answer.reason


def judge_simplification(change: Kind, former: Running, running: Running, tape: Tape, prover: Prover) -> SimplifyReport:
    recorded = sorted({*former.show(tape), *running.show(tape)})
    corrupted = list(corrupt(tape, recorded))
    old, new = _side(former, running, tape, recorded, corrupted), _side(running, former, tape, recorded, corrupted)
    before, after, count = old.together(old.changed), new.together(new.changed), len(recorded)
    proved, said = _universal(change, running.model, [*old.changed, *new.changed], prover)
    findings = (
        _tasks(old, new, before, after, count) | _of_its_kind(change, old, new, tape, recorded) | _partition(running)
    )
    findings |= {"The ledger has no transition to corrupt.": bool(corrupted) or None}
    return SimplifyReport(
        **concluded(
            findings | {"The kernel has accepted no Simplify.lean that proves the universal property.": proved}
        ),
        lean_says=said,
        change=change,
        replaced=old.changed,
        by=new.changed,
        transitions=count,
        diagnostics=len(corrupted),
        rejected_before=before[count:].count("F"),
        rejected_after=after[count:].count("F"),
        universal_property=proved,
    )


def simplify(
    workspace: Workspace, old: Model, new: Model, change: Kind | None = None, game: str | None = None
) -> SimplifyReport:
    """Without `change`, fewer rules are taken for a generalisation, and more for a specialisation."""
    with desk(workspace) as at:
        former, running = at.frozen(old), at.frozen(new)
        corpus = Corpus.of(at.log, played_game(at.log, running, game))
        if not change:
            gone, come = (
                {r.digest for r in a.about.rules} - {r.digest for r in b.about.rules}
                for a, b in ((former, running), (running, former))
            )
            change = "decomposition" if not gone else "generalisation" if len(gone) > len(come) else "specialisation"
        upto = at.read(corpus)
        report = judge_simplification(change, former, running, corpus.tape, at.prover)
        with at.unplayed_since(upto, corpus.game):
            at.log.append(
                SimplifyReceipt(old=old.id, model=new.id, game=corpus.game, change=change, **report.recorded())
            )
    return report

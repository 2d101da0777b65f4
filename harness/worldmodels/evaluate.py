"""`model test`: freeze a model, then measure it on what it has not seen."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from msgspec import Struct

from harness.games.identity import Game
from harness.games.moves import Move
from harness.games.player import Player
from harness.games.recorded import record_games
from harness.progress import Progress, silent
from harness.runs.workspace import Workspace
from harness.worldmodels import formal, reasoning
from harness.worldmodels.corpus import Corpus
from harness.worldmodels.diagnostics import OPERATORS, corrupt
from harness.worldmodels.folder import Model
from harness.worldmodels.formal import Prover, Win
from harness.worldmodels.receipts import ModelReceipt, TestReceipt
from harness.worldmodels.results import Report, concluded, desk, yes
from harness.worldmodels.running import Running
from harness.worldmodels.sampling import SEEDS, level_of, wander, with_mechanic
from harness.worldmodels.tape import Tape
from harness.worldmodels.whole import Whole
from ledger.errors import BadInput

MOVES = 200
_MOST_PLANNED, _MOST_WINS, _NO_CAP = 30_000, 40, 1_000_000


class Sample(Struct):
    name: str
    transitions: int
    accepted: int
    """No rule is FALSE or ERR."""
    rejected: int
    """Some rule is FALSE."""
    predicted: int | None
    """The whole model gives the next world."""


class Plan(Struct):
    level: int
    route: list[Move] | None
    searched_all: bool
    wins: bool = False
    agreeing: int = 0
    """The moves of the route on which no rule is FALSE or ERR."""

    def __str__(self) -> str:
        if self.route is None:
            why = "the model has no win" if self.searched_all else f"no plan within {_MOST_PLANNED:,} worlds"
            return f"Level {self.level}: {why}."
        outcome = "wins" if self.wins else "does NOT win"
        return (
            f"Level {self.level}: a plan of {len(self.route)} moves {outcome} in the engine; "
            f"the model agrees on {self.agreeing}."
        )


class TestReport(Report, kw_only=True):
    unseen: Sample
    corrupted: list[Sample]
    layouts: list[Sample]
    mechanics: list[Sample]
    plans: list[Plan]
    wins: int
    wins_replay: bool | None
    compared_with_lean: int
    lean_differs: int | None

    def lines(self) -> Iterator[str]:
        yield f"{'':46}{'n':>7}{'accepted':>10}{'rejected':>10}{'predicted':>11}"
        for row in (self.unseen, *self.corrupted, *self.layouts, *self.mechanics):
            predicted = "" if row.predicted is None else row.predicted
            yield (
                f"{row.name.replace(chr(10), ' '):46.45}{row.transitions:7}{row.accepted:10}"
                f"{row.rejected:10}{predicted:11}"
            )
        yield from map(str, self.plans)
        yield f"Recorded wins ({self.wins}) replay in Lean: {yes(self.wins_replay)}."
        agrees = None if self.lean_differs is None else not self.lean_differs
        yield f"Lean agrees with Python on {self.compared_with_lean:,} distinct moves: {yes(agrees)}."


def _sample(name: str, running: Running, tape: Tape, nodes: Sequence[int]) -> Sample:
    running.show(tape)
    rows = running.judge(tape, nodes)
    predicted = None if running.about.missing else sum(row[-1] == "T" for row in rows)
    return Sample(name, len(rows), sum(not row.strip("TN") for row in rows), sum("F" in row for row in rows), predicted)


def _moves(tape: Tape, nodes: Sequence[int]) -> list[int]:
    return [node for node in nodes if tape.nodes[node].effect != "reset"]


def _plan(whole: Whole, tape: Tape, game: Game, level: int) -> Plan:
    with Player(level_of(game, level)) as player:
        start = tape.begin(level, player.view.grid)
        whole.running.show(tape)
        ((world, budget),) = whole.screens(tape, [start])
        used, cap = budget or (0, _NO_CAP)
        route, ended = reasoning.plan(whole, (world, used), cap, _MOST_PLANNED)
        nodes = tape.path(tape.play(start, player.play(route or [], "competition"), level))
        return Plan(level, route, ended, player.view.state == "WIN", _sample("", whole.running, tape, nodes).accepted)


def _cases(whole: Whole, tape: Tape, nodes: Sequence[int]) -> list[tuple[int, int | None]]:
    """The world and the action of each of these transitions."""
    worlds = [world for world, _ in whole.screens(tape, [tape.nodes[node].parent for node in nodes])]
    return list(
        zip(worlds, whole.actions([(w, tape.nodes[n].move) for w, n in zip(worlds, nodes, strict=True)]), strict=True)
    )


def _winning(tape: Tape, recorded: Sequence[int]) -> dict[int, int]:
    """Distinct winning moves, and their levels. The first of each level is among them."""
    levels = {
        node: tape.nodes[tape.nodes[node].parent].level for node in recorded if tape.nodes[node].effect == "solved"
    }
    firsts = {level: node for node, level in reversed(levels.items())}
    chosen = list(dict.fromkeys([*firsts.values(), *levels]))[: max(_MOST_WINS, len(firsts))]
    return {node: levels[node] for node in sorted(chosen)}


def _wins(whole: Whole, tape: Tape, winning: Iterable[int]) -> list[Win]:
    """Each from the last start of its level. Without `budget`, an action costs 1."""
    wins = []
    for last in winning:
        nodes = [
            *list(takewhile(lambda node: tape.nodes[node].effect == "played", tape.path(last)[-2::-1]))[::-1],
            last,
        ]
        acted = [
            (node, action)
            for node, (_, action) in zip(nodes, _cases(whole, tape, nodes), strict=True)
            if action is not None
        ]
        screens = whole.screens(tape, [tape.nodes[nodes[0]].parent, *(node for node, _ in acted[:-1])])
        start, *seen = [(world, budget[0] if budget else number) for number, (world, budget) in enumerate(screens)]
        actions = [action for _, action in acted] or [0]
        wins.append(Win((screens[0][1] or (0, _NO_CAP))[1], start, list(zip(actions, seen, strict=False)), actions[-1]))
    return wins


def judge_model(
    running: Running, game: Game, played: Corpus, frozen: int, moves: int, prover: Prover, progress: Progress = silent
) -> TestReport:
    """`frozen` is the receipt that froze the model. It cannot have been written from later plays."""
    corpus = played.tape
    known = {corpus.frame(node) for node in range(bisect_left(played.positions, frozen))}
    with Player(game) as player:
        levels = range(1, player.view.win_levels + 1)
    tape = Tape()

    def fresh(games: Sequence[tuple[int, Game]], each: int) -> list[int]:
        for level, one in games:
            progress("random transitions", len(tape.nodes), None)
            wander(tape, one, level, each)
        return _moves(tape, running.show(tape))

    found = fresh([(level, level_of(game, level)) for level in levels], -(-moves // len(levels)))
    nodes = [node for node in found if tape.frame(tape.nodes[node].parent) not in known]
    unseen, corrupted = (
        _sample(f"unseen, seeds {SEEDS[0]} to {SEEDS[-1]}", running, tape, nodes),
        corrupt(tape, nodes, 500),
    )
    wrong = [
        _sample(f"corrupted: {name}", running, tape, [n for n in corrupted if corrupted[n] == name])
        for name in OPERATORS
    ]
    layouts, mechanics, each = [], [], -(-moves // 4)
    for level, edits in running.about.layouts:
        found += (nodes := fresh([(level, level_of(game, level, edits))], each))
        layouts.append(_sample(f"layout {level}: {'; '.join(edits)}", running, tape, nodes))
    for level, old, new in running.about.mechanics:
        nodes = fresh([(level, level_of(with_mechanic(game, old, new), level))], each)
        mechanics.append(_sample(f"mechanic {level}: {new}", running, tape, nodes))
    recorded = _moves(corpus, running.show(corpus))  # Only now, as it may hold screens that count as unseen.
    plans: list[Plan] = []
    winning, wins, cases, replayed, differs = _winning(corpus, recorded), [], [], None, None
    if not running.about.missing and (whole := Whole(running)):
        plans = [_plan(whole, tape, game, level) for level in levels]
        wins = _wins(whole, corpus, winning)
        if running.model.lean("Model"):
            progress("Lean", 0, None)
            pairs = [*_cases(whole, corpus, recorded), *_cases(whole, tape, found)]
            cases = list(dict.fromkeys((world, action) for world, action in pairs if action is not None))
            differs = len(prover.differences(whole, cases)) if cases else None
            replayed = formal.replays(prover, whole, wins) if wins else None
    accepted = replayed.code == "ok" if replayed else None
    planless = [plan for plan in plans if plan.route is None]
    denied = [str(plan.level) for plan in planless if plan.searched_all and plan.level in winning.values()]
    unwon = [str(plan.level) for plan in planless if plan.level not in winning.values()]
    findings = {
        "A rule fails on a true transition.": all(row.accepted == row.transitions for row in (unseen, *layouts)),
        "Random play found no unseen screen.": bool(unseen.transitions) or None,
        "No corrupted transition is rejected.": any(row.rejected for row in wrong) if corrupted else None,
        "A changed mechanic goes unnoticed.": all(row.rejected for row in mechanics),
        "A plan made in the model fails in the engine.": all(
            p.wins and p.agreeing == len(p.route) for p in plans if p.route
        ),
        f"The model has no win in a level that has been won: {', '.join(denied)}.": not denied,
        f"No win is planned or recorded in these levels: {', '.join(unwon)}.": not unwon or None,
        "Lean and Python are not seen to be one model.": None if differs is None else not differs,
        "No recorded win has been replayed in Lean, or one fails there.": accepted,
    }
    return TestReport(
        **concluded(findings),
        lean_says=replayed.reason if replayed else "",
        unseen=unseen,
        corrupted=wrong,
        layouts=layouts,
        mechanics=mechanics,
        plans=plans,
        wins=len(winning),
        wins_replay=accepted,
        compared_with_lean=len(cases),
        lean_differs=differs,
    )


def evaluate(
    workspace: Workspace, model: Model, game: str | None = None, *, moves: int = MOVES, progress: Progress = silent
) -> TestReport:
    """`moves` is the number of random moves for each seed, shared out among the levels."""
    if not 1 <= moves <= 10_000:
        raise BadInput("A test has 1 to 10,000 moves for each seed.")
    with desk(workspace, create=True) as at:
        running = at.frozen(model)
        found = workspace.library().find(game or running.about.game)
        frozen = next(entry.position for entry in at.log.entries(ModelReceipt) if entry.receipt.model == model.id)
        corpus = Corpus.of(at.log, found.identity.id)
        upto = at.read(corpus)
        report = judge_model(running, found, corpus, frozen, moves, at.prover, progress)
        with at.unplayed_since(upto, corpus.game):
            record_games(at.log, [found])
            at.log.append(TestReceipt(model=model.id, game=corpus.game, moves=moves, **report.recorded()))
    return report

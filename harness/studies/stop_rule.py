"""Registration kind `stop-rule`: a free search in cycles, which retires its level if it crosses a threshold."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from harness.games.identity import GameId
from harness.games.recorded import record_games
from harness.progress import Progress
from harness.runs.entries import from_bank
from harness.runs.history import History, refusing
from harness.runs.receipts import Name
from harness.runs.register import anchor_if_possible
from harness.runs.terms import MAX_FILE_BYTES, convert, parse_table
from harness.runs.workspace import Workspace
from harness.search.stops import (
    Comparison,
    Cycle,
    Level,
    Question,
    States,
    StopRule,
    Target,
    check_in_time,
    entry_frame,
    past_threshold,
    read_stops,
)
from harness.studies import Study
from harness.text import read_limited
from ledger.anchors.outposts import anchor
from ledger.errors import BadInput, Refused
from ledger.receipts import Blob

_CYCLES = 10


class Terms(Struct, frozen=True, kw_only=True):
    kind: Literal["stop-rule"]
    name: Name
    game: GameId
    level: Level
    start: str = "fresh"
    actions: str = "all"
    threshold: States
    cycle: Annotated[int, Meta(ge=0, le=10**9)] = 0
    compare: Comparison = "listed"
    fallbacks: Annotated[tuple[Target, ...], Meta(max_length=256)] = ()


@dataclass(frozen=True)
class RuleRegistered:
    name: str
    id: str
    threshold: int
    notes: tuple[str, ...]

    def __str__(self) -> str:
        said = f"Registered {self.name} as {self.id:.16}: it stops past {self.threshold:,} states."
        return "\n".join([said, *self.notes])


@dataclass(frozen=True)
class RuleResult:
    name: str
    outcome: Literal["hit", "retired"]
    states: int
    cycles: int
    route: list[str]
    next_target: Target | None
    statement: str

    def __str__(self) -> str:
        return self.statement


def register(workspace: Workspace, file: Path) -> RuleRegistered:
    from harness.search.searching import action_set, setting_of

    try:
        terms = convert(parse_table(read_limited(file, MAX_FILE_BYTES), file), Terms)
    except BadInput as error:
        raise BadInput(f"{file}: {error}") from error
    library = workspace.library()
    game, others = library.find(terms.game), [library.find(target.game) for target in terms.fallbacks]
    with workspace.writer() as log:
        banked = terms.start.strip().lower() != "fresh"
        setting = from_bank(log, game, terms.start, terms.level) if banked else setting_of(terms.level)
        question = Blob(msgspec.json.encode(Question(setting, f"{action_set(game, setting, terms.actions):x}")))
        receipt = StopRule(
            name=terms.name,
            game=game.identity.id,
            question=question,
            frame=entry_frame(game, setting),
            threshold=terms.threshold,
            cycle=terms.cycle or -(-terms.threshold // _CYCLES),
            compare=terms.compare,
            fallbacks=tuple(Target(g.identity.id, t.level) for g, t in zip(others, terms.fallbacks, strict=True)),
        )
        with log.locked(), refusing():
            History(log).check_name(terms.name)
            record_games(log, {other.identity: other for other in (game, *others)}.values())
            stops = read_stops(log)
            check_in_time(terms.level, past_threshold(receipt, stops.searches_of(stops.admit_rule(receipt))))
            entry = log.append(receipt)
        return RuleRegistered(terms.name, entry.id, terms.threshold, tuple(anchor_if_possible(log)))


def names(workspace: Workspace) -> list[str]:
    with workspace.reader() as log:
        return [entry.receipt.name for entry in log.entries(StopRule)]


def run(workspace: Workspace, name: str, resume: bool, progress: Progress) -> RuleResult:
    """It always goes on from its last checkpoint, so `resume` changes nothing."""
    from harness.search.explore import Effort
    from harness.search.searching import record, solve
    from harness.search.workers import Problem

    with workspace.writer(create=False) as log, refusing():
        governed = read_stops(log).names[name.lower()]
        rule, question = governed.entry, governed.question
        with workspace.running(rule.id):
            if (governed := read_stops(log).rules[rule.id]).result:
                raise Refused(f"{rule.receipt.name} has its result already: receipt {governed.result.entry.position}.")
            problem = Problem(workspace.library().exactly(governed.game), question.setting, int(question.moves, 16))
            anchor(log)
            cycle, folder = governed.cycles or 1, workspace.local("searches", rule.id, "any").parent
            while True:
                if cycle > governed.cycles:
                    log.append(Cycle(rule=rule.id, number=cycle))
                limit = governed.limit(cycle)
                found = solve(problem, Effort(limit, limit, checkpoints=folder, progress=progress))
                if found.route or found.closed or limit > rule.receipt.threshold:
                    break
                cycle, problem = cycle + 1, found.problem
            if found.closed and found.faults:
                raise Refused(
                    "The game raises an error on some moves, and has too few other states to cross the threshold."
                )
            searched = record(log, found, rule.id)
            stops = read_stops(log)
        anchor_if_possible(log)
    if found.route:
        return RuleResult(rule.receipt.name, "hit", searched.states, cycle, found.route, None, str(searched))
    said = f"Retired: this search found no win. {searched.statement} {stops.advice(governed)}"
    return RuleResult(rule.receipt.name, "retired", searched.states, cycle, [], stops.next_target(governed), said)


STUDY = Study("stop-rule", register, names, run)

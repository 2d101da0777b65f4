"""Which tests and parts a log allows. Writers ask it under the lock, and the audit asks it again. No I/O."""

from dataclasses import dataclass, field
from typing import get_args

from harness.adequacy.receipts import MAX_ARENA_GAMES, Adequate, Conclusion, Gate, Job, OwnGame, Part, Plan, Terms
from harness.runs.outcome import parse_condition
from ledger.errors import BadInput
from ledger.receipts import BLOB_PREFIX, Entry

OWN_PREFIX = "sha256:"
VARIABLES = ("holds", "rejected", "play_cost", "cost_low", "cost_high", "rarity")
_GAMES_A_JOB, _GAMES_A_FOREIGN_JOB = 120, 6


def check_terms(terms: Terms, *conditions: str) -> None:
    if bool(terms.seeds) != bool(terms.games_per_seed) or terms.seeds == 1 or terms.games_per_seed % 2:
        raise BadInput(
            "An arena needs 2 or more seeds and an even games_per_seed, so that the model has each seat equally often. "
            "Give 0 seeds for no arena."
        )
    if terms.seeds * terms.games_per_seed > MAX_ARENA_GAMES:
        raise BadInput(f"An arm may have {MAX_ARENA_GAMES:,} games at most.")
    if float(terms.confidence) < 0.5:
        raise BadInput(f"confidence is {terms.confidence}. Give 0.5 or more, such as 0.95.")
    if not (any(gate_sizes(terms).values()) or terms.rarity_games or terms.seeds):
        raise BadInput("Every stage has size 0, so there is nothing to test.")
    for condition in conditions:
        parse_condition(condition, VARIABLES)


def gate_sizes(terms: Terms) -> dict[Gate, int]:
    sizes = terms.random_games, terms.planner_games, terms.deep_states, terms.survival_games
    return dict(zip(get_args(Gate), sizes, strict=True))


@dataclass
class Registered:
    entry: Entry[Plan]
    own_game: Entry[OwnGame] | None
    parts: list[Entry[Part]] = field(default_factory=list)
    end: Entry[Conclusion] | None = None

    @property
    def plan(self) -> Plan:
        return self.entry.receipt

    def job(self, number: int) -> Job | None:
        """The gates up to the first that fails; the rarity; then the arena, if none failed. `measure` skips nothing."""
        terms = self.plan.terms
        head = [Job(gate) for gate, size in gate_sizes(terms).items() if size]
        failed = [count for count, part in enumerate(self.parts[: len(head)], 1) if part.receipt.failed]
        stopped = bool(failed) and not terms.measure
        head = head[: failed[0] if stopped else None] + [Job("rarity")] * bool(terms.rarity_games)
        if number < len(head):
            return head[number]
        if stopped or not terms.games_per_seed:
            return None
        foreign = self.plan.game.startswith(OWN_PREFIX) or self.plan.model.startswith(BLOB_PREFIX)
        size = _GAMES_A_FOREIGN_JOB if foreign else _GAMES_A_JOB
        seed, batch = divmod(number - len(head), -(-terms.games_per_seed // size))
        games = min(size, terms.games_per_seed - batch * size)
        return Job("arena", seed, batch * size, games) if seed < terms.seeds else None

    @property
    def due(self) -> Job | None:
        return self.job(len(self.parts))


class Schedule:
    """`admit` raises `Rejected` and changes nothing. `add` records a receipt, admitted or not."""

    KINDS = (OwnGame, Plan, Part, Conclusion)

    def __init__(self) -> None:
        self.own_games: dict[str, Entry[OwnGame]] = {}
        self.tests: dict[str, Registered] = {}
        self.names: dict[str, Registered] = {}

    def admit(self, receipt: object) -> None:
        if isinstance(receipt, Plan):
            self._admit_plan(receipt)
        elif isinstance(receipt, Part | Conclusion):
            if not (test := self.tests.get(receipt.plan)) or test.end:
                Adequate.SCHEDULE.fail(f"It names the test {receipt.plan:.12}, which is not registered or has ended.")
            elif (job := receipt.job if isinstance(receipt, Part) else None) != test.due:
                Adequate.SCHEDULE.fail(f"It records the {job or 'end'}, but the {test.due or 'end'} must come next.")

    def _admit_plan(self, plan: Plan) -> None:
        if earlier := self.names.get(plan.name.lower()):
            Adequate.TERMS.fail(
                f"{earlier.plan.name} is registered already (receipt {earlier.entry.position}), and a registration "
                "cannot be edited. Register the new terms under another name."
            )
        if plan.game.startswith(OWN_PREFIX) and plan.game not in self.own_games:
            Adequate.TERMS.fail("No earlier receipt holds its game.")
        try:
            check_terms(plan.terms, plan.target, plan.falsifier)
        except BadInput as error:
            Adequate.TERMS.fail(f"Its terms are not valid. {error}")

    def add(self, entry: Entry[object]) -> None:
        position, line, receipt = entry
        match receipt:
            case OwnGame():
                self.own_games[own_name(receipt.source)] = Entry(position, line, receipt)
            case Plan():
                test = Registered(Entry(position, line, receipt), self.own_games.get(receipt.game))
                self.names.setdefault(receipt.name.lower(), self.tests.setdefault(entry.id, test))
            case Part() if receipt.plan in self.tests:
                self.tests[receipt.plan].parts.append(Entry(position, line, receipt))
            case Conclusion() if receipt.plan in self.tests:
                self.tests[receipt.plan].end = Entry(position, line, receipt)

    def other_attempts(self, test: Registered) -> int:
        """How many other tests in this log are of this very model on this game."""
        return sum((t.plan.game, t.plan.model) == (test.plan.game, test.plan.model) for t in self.tests.values()) - 1


def own_name(blob: str) -> str:
    """How a plan names a user's reference without citing its bytes."""
    return OWN_PREFIX + blob.removeprefix(BLOB_PREFIX)

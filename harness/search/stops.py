"""Stop rules: an effort threshold that is registered before the search, and what crossing it forbids."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from hashlib import sha256
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from harness.expr import exact, tree
from harness.games.banks import BankedState
from harness.games.catalogue import catalogue
from harness.games.identity import Game, GameId, GameReceipt, Identity
from harness.games.sealed import Setting
from harness.search.actions import describe_actions
from harness.search.answers import Answer, MoveSet, Search, read_answer
from ledger.errors import Check
from ledger.packs import Shelf
from ledger.reader import Reader
from ledger.receipts import BlobName, Digest, Entry, Receipt

Level = Annotated[int, Meta(ge=1, le=254)]
States = Annotated[int, Meta(ge=1, le=10**9)]
Comparison = Literal["listed", "fewest_baseline_actions"]


class Stop(Check):
    LATE = "stop-rule-late"
    ENTRY = "stop-rule-entry"
    TERMS = "stop-rule-terms"
    RETIRED = "retired-claim"


class Target(Struct, frozen=True, forbid_unknown_fields=True):
    game: GameId
    level: Level

    def __str__(self) -> str:
        return f"level {self.level} of {self.game}"


class Question(Struct, frozen=True, forbid_unknown_fields=True):
    setting: Setting
    moves: MoveSet

    @property
    def actions(self) -> str:
        return describe_actions(int(self.moves, 16))


class StopRule(Receipt, tag="stop_rule/1", kw_only=True):
    name: GameId
    game: GameId
    question: BlobName
    frame: Digest | None = None
    """The first grid, if the level is entered by a route, as from a banked state."""
    threshold: States
    cycle: States
    compare: Comparison
    fallbacks: Annotated[tuple[Target, ...], Meta(max_length=256)]


class Cycle(Receipt, tag="search_cycle/1", kw_only=True):
    """The search under `rule` sets out for `number` cycles' worth of states. A resumed cycle is not recorded again."""

    rule: Digest
    number: States


@dataclass(frozen=True)
class Searched:
    entry: Entry[Search]
    game: Identity | None
    shelf: Shelf

    def answer(self) -> Answer:
        return read_answer(self.shelf.read(self.entry.receipt.answer))


@dataclass
class Governed:
    """A stop rule and what was done under it. Its properties read blobs, and raise `Rejected` if those break it."""

    entry: Entry[StopRule]
    game: Identity
    shelf: Shelf
    ranked: list[tuple[Target, Identity]]
    cycles: int = 0
    result: Searched | None = None

    @functools.cached_property
    def question(self) -> Question:
        try:
            return msgspec.json.decode(self.shelf.read(self.entry.receipt.question), type=Question)
        except (ValueError, RecursionError) as error:
            Stop.TERMS.fail(f"Its question cannot be read: {error}.")

    @property
    def level(self) -> int:
        return self.question.setting.level

    @functools.cached_property
    def retired(self) -> bool:
        if not self.result:
            return False
        answer, states, threshold = self.result.answer(), self.result.entry.receipt.states, self.entry.receipt.threshold
        decided = bool(answer.route) or (answer.cleared is None and answer.resets)
        if (self.result.game, Question(answer.parts[0].setting, answer.moves)) != (self.game, self.question):
            Stop.TERMS.fail("It searched another game, entry or action set than its stop rule names.")
        if not decided and not (states > threshold and self.limit(self.cycles) > threshold):
            Stop.TERMS.fail(
                f"It stopped at {states:,} states, or before its last cycle; the threshold is {threshold:,}."
            )
        return not answer.route

    def limit(self, cycle: int) -> int:
        return min(cycle * self.entry.receipt.cycle, self.entry.receipt.threshold + 1)

    def overran(self, states: int) -> bool:
        """A search ends the state that it is at. Each move, RESET too, can add a state, and so can a RESET after it."""
        return states > self.entry.receipt.threshold + 2 * (int(self.question.moves, 16).bit_count() + 1)

    @property
    def order(self) -> str:
        return "the registered order" if self.entry.receipt.compare == "listed" else "fewest baseline actions"

    def forbids(self, terms: "Paid") -> bool:
        """A paid run may not start at a retired entry, nor aim at what it cannot reach without winning that level."""
        if not self.retired:
            return False
        bank = terms.start if terms.start and _key(terms.start.game) == _key(self.game) else None
        before = self.level - 1 - (bank.levels if bank else 0)
        if before == 0:
            return not bank or self.entry.receipt.frame in (None, bank.frame)
        if before < 0:
            return False
        if len(terms.games) == 1:
            return _out_of_reach(terms.target, [{"levels_completed": n, "games_won": 0} for n in range(before + 1)])
        others = sum(_key(game) != _key(self.game) for game in terms.games)
        return _out_of_reach(terms.target, [{"games_won": n} for n in range(others + 1)])

    @property
    def refusal(self) -> str:
        rule = self.entry.receipt
        return f"This would pay for level {self.level} of {rule.game}, which the stop rule {rule.name} has retired."


@dataclass(frozen=True)
class Paid:
    """What a stop rule asks of a registration that can spend."""

    games: Sequence[Identity]
    target: str
    start: BankedState | None


class Stops:
    """Writers and the audit both read the log through this. `add` reads no blob, and raises `Rejected`."""

    def __init__(self) -> None:
        self.games: dict[str, Identity] = {}
        self.rules: dict[str, Governed] = {}
        self.names: dict[str, Governed] = {}
        """In lower case."""
        self._searches: dict[str, list[Searched]] = {}
        self._ended: dict[str, list[Governed]] = {}

    def add(self, entry: Entry[Any], shelf: Shelf) -> None:
        match receipt := entry.receipt:
            case GameReceipt():
                self.games[receipt.game] = receipt.identity
            case StopRule():
                governed = Governed(entry, self.admit_rule(receipt), shelf, self._ranked(receipt))
                self.rules[entry.id] = self.names[receipt.name.lower()] = governed
            case Cycle():
                self._add_cycle(receipt)
            case Search():
                self._add_search(Searched(entry, self.games.get(receipt.game), shelf))

    def admit_rule(self, rule: StopRule) -> Identity:
        if unknown := {rule.game, *(target.game for target in rule.fallbacks)} - self.games.keys():
            Stop.TERMS.fail(f"No earlier receipt records the game {min(unknown)}.")
        if rule.name.lower() in self.names:
            Stop.TERMS.fail(f"{rule.name} is registered already. Choose another name.")
        unrated = [target for target in rule.fallbacks if target.level > len(self.games[target.game].baselines)]
        if unrated and rule.compare == "fewest_baseline_actions":
            Stop.TERMS.fail(f"There is no baseline to compare {unrated[0]} by.")
        return self.games[rule.game]

    def _ranked(self, rule: StopRule) -> list[tuple[Target, Identity]]:
        ranked = [(target, self.games[target.game]) for target in rule.fallbacks]
        if rule.compare == "fewest_baseline_actions":
            ranked.sort(key=lambda pair: pair[1].baselines[pair[0].level - 1])
        return ranked

    def _add_cycle(self, cycle: Cycle) -> None:
        governed = self._open(cycle.rule)
        if cycle.number != governed.cycles + 1 or governed.limit(governed.cycles) > governed.entry.receipt.threshold:
            Stop.TERMS.fail(f"Cycle {cycle.number} does not follow cycle {governed.cycles} within the threshold.")
        governed.cycles = cycle.number

    def _add_search(self, searched: Searched) -> None:
        if searched.game:
            self._searches.setdefault(_key(searched.game), []).append(searched)
        if rule := searched.entry.receipt.rule:
            governed = self._open(rule)
            governed.result = searched
            self._ended.setdefault(_key(governed.game), []).append(governed)

    def _open(self, rule: str) -> Governed:
        if rule not in self.rules:
            Stop.LATE.fail(f"It names the stop rule {rule:.12}, which no earlier receipt registers.")
        if self.rules[rule].result:
            Stop.TERMS.fail(f"The stop rule {self.rules[rule].entry.receipt.name} has its result already.")
        return self.rules[rule]

    def searches_of(self, game: Identity) -> Sequence[Searched]:
        return self._searches.get(_key(game), ())

    def ended_on(self, games: Iterable[Identity]) -> list[Governed]:
        """The rules on these games that have a result."""
        return [governed for key in dict.fromkeys(map(_key, games)) for governed in self._ended.get(key, ())]

    def next_target(self, governed: Governed) -> Target | None:
        """The first by the registered comparison that is not retired itself."""
        for target, game in governed.ranked:
            if not any(rule.retired and rule.level == target.level for rule in self.ended_on([game])):
                return target
        return None

    def advice(self, governed: Governed) -> str:
        target = self.next_target(governed)
        return f"The next target, by {governed.order}, is {target}." if target else "No fallback target is left."

    def admit_paid(self, terms: Paid) -> None:
        for governed in self.ended_on(terms.games):
            if governed.forbids(terms):
                Stop.RETIRED.fail(f"{governed.refusal} {self.advice(governed)}")


def past_threshold(rule: StopRule, searches: Iterable[Searched]) -> list[Searched]:
    return [searched for searched in searches if searched.entry.receipt.states > rule.threshold]


def check_in_time(level: int, further: Iterable[Searched]) -> None:
    """`further` are the earlier searches of the game that went past the threshold."""
    for searched in further:
        if searched.answer().parts[0].setting.level == level:
            states = searched.entry.receipt.states
            Stop.LATE.fail(
                f"A search of this level has reached {states:,} states already, so this threshold is no test."
            )


def entry_frame(game: Game, setting: Setting) -> str | None:
    from harness.search.searching import ask_plain  # It brings numpy, which reading the log does without.

    grid = ask_plain(game, setting)[2]
    return sha256(grid).hexdigest() if setting.route else None


def _key(game: Identity) -> str:
    """A game is the same under another id, and so is an official one that only the hosted service has."""
    official = catalogue().named(game.id)
    return official.sha256 if official and official.id == game.id.lower() else game.sha256


def _out_of_reach(target: str, reachable: Iterable[dict[str, int]]) -> bool:
    """Whether the target is false at each of these values, whatever its other variables are."""

    def possible(node: tree.Node, gained: dict[str, int]) -> bool:
        if tree.variables(node) <= gained.keys():
            try:
                return bool(exact.evaluate(node, {name: Fraction(value) for name, value in gained.items()}))
            except exact.Undefined:
                return False
        if isinstance(node, tree.Apply) and node.operator in ("and", "or"):
            return (all if node.operator == "and" else any)(possible(part, gained) for part in node.operands)
        return True

    condition = tree.parse_condition(target, ("levels_completed", "games_won", "actions", "resets", "score", "usd"))
    return not any(possible(condition, gained) for gained in reachable)


def read_stops(log: Reader) -> Stops:
    stops = Stops()
    kinds: tuple[type[Receipt], ...] = (GameReceipt, StopRule, Cycle, Search)
    for entry in log.entries(*kinds):
        stops.add(entry, log.shelf(entry.position))
    return stops

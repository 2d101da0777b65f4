"""Stop rules: an effort threshold that is registered before the search, and what crossing it forbids."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from harness.expr import exact, tree
from harness.games.banks import BankedState
from harness.games.identity import GameId, GameReceipt, Identity
from harness.games.sealed import Setting
from harness.search.actions import describe_actions
from harness.search.answers import Answer, MoveSet, Search, read_answer
from ledger.errors import Check
from ledger.reader import Reader
from ledger.receipts import BlobName, Digest, Entry, Receipt

Level = Annotated[int, Meta(ge=1, le=254)]
States = Annotated[int, Meta(ge=1, le=10**9)]
Comparison = Literal["listed", "fewest_baseline_actions"]


class Stop(Check):
    LATE = "stop-rule-late"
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
    """The first grid, if the level is entered from a banked state."""
    threshold: States
    cycle: States
    compare: Comparison
    fallbacks: Annotated[tuple[Target, ...], Meta(max_length=256)]


class Cycle(Receipt, tag="search_cycle/1", kw_only=True):
    """The search under `rule` sets out for `number` cycles' worth of states. A resumed cycle is not recorded again."""

    rule: Digest
    number: States


@dataclass
class Governed:
    entry: Entry[StopRule]
    game: Identity
    question: Question
    ranked: list[tuple[Target, Identity]]
    cycles: int = 0
    result: Entry[Search] | None = None
    retired: bool = False

    @property
    def level(self) -> int:
        return self.question.setting.level

    def limit(self, cycle: int) -> int:
        return min(cycle * self.entry.receipt.cycle, self.entry.receipt.threshold + 1)


@dataclass
class Stops:
    """Writers and the audit both read the log through this. Adding a receipt that breaks a rule raises `Rejected`."""

    games: dict[str, Identity] = field(default_factory=dict)
    rules: dict[str, Governed] = field(default_factory=dict)
    _searched: dict[tuple[str, int], int] = field(default_factory=dict)

    def add(self, entry: Entry[Any], blob: Callable[[str], bytes]) -> None:
        match receipt := entry.receipt:
            case GameReceipt():
                self.games[receipt.game] = receipt.identity
            case StopRule():
                self.add_rule(entry, blob(receipt.question))
            case Cycle():
                self._add_cycle(receipt)
            case Search():
                self._add_search(entry, read_answer(blob(receipt.answer)))

    def add_rule(self, entry: Entry[StopRule], question: bytes) -> None:
        rule = entry.receipt
        try:
            asked = msgspec.json.decode(question, type=Question)
        except (ValueError, RecursionError) as error:
            Stop.TERMS.fail(f"Its question cannot be read: {error}.")
        if unknown := {rule.game, *(target.game for target in rule.fallbacks)} - self.games.keys():
            Stop.TERMS.fail(f"No earlier receipt records the game {min(unknown)}.")
        if self.named(rule.name):
            Stop.TERMS.fail(f"{rule.name} is registered already. Choose another name.")
        if (states := self._searched.get((self.games[rule.game].sha256, asked.setting.level), 0)) > rule.threshold:
            Stop.LATE.fail(
                f"A search of this level has reached {states:,} states already, so this threshold is no test."
            )
        ranked = [(target, self.games[target.game]) for target in rule.fallbacks]
        if rule.compare == "fewest_baseline_actions":
            if unrated := [target for target, game in ranked if target.level > len(game.baselines)]:
                Stop.TERMS.fail(f"There is no baseline to compare {unrated[0]} by.")
            ranked.sort(key=lambda pair: pair[1].baselines[pair[0].level - 1])
        self.rules[entry.id] = Governed(entry, self.games[rule.game], asked, ranked)

    def _add_cycle(self, cycle: Cycle) -> None:
        governed = self._open(cycle.rule)
        if cycle.number != governed.cycles + 1 or governed.limit(governed.cycles) > governed.entry.receipt.threshold:
            Stop.TERMS.fail(f"Cycle {cycle.number} does not follow cycle {governed.cycles} within the threshold.")
        governed.cycles = cycle.number

    def _add_search(self, entry: Entry[Search], answer: Answer) -> None:
        search, setting = entry.receipt, answer.parts[0].setting
        if game := self.games.get(search.game):
            level = game.sha256, setting.level
            self._searched[level] = max(search.states, self._searched.get(level, 0))
        if not search.rule:
            return
        governed = self._open(search.rule)
        threshold = governed.entry.receipt.threshold
        decided = bool(answer.route) or (answer.cleared is None and answer.resets)
        if (game, Question(setting, answer.moves)) != (governed.game, governed.question):
            Stop.TERMS.fail("It searched another game, entry or action set than its stop rule names.")
        if not decided and not (search.states > threshold and governed.limit(governed.cycles) > threshold):
            Stop.TERMS.fail(
                f"It stopped at {search.states:,} states, or before its last cycle; the threshold is {threshold:,}."
            )
        governed.result, governed.retired = entry, not answer.route

    def _open(self, rule: str) -> Governed:
        if rule not in self.rules:
            Stop.LATE.fail(f"It names the stop rule {rule:.12}, which no earlier receipt registers.")
        if self.rules[rule].result:
            Stop.TERMS.fail(f"The stop rule {self.rules[rule].entry.receipt.name} has its result already.")
        return self.rules[rule]

    def named(self, name: str) -> Governed | None:
        return next((rule for rule in self.rules.values() if rule.entry.receipt.name.lower() == name.lower()), None)

    def next_target(self, governed: Governed) -> Target | None:
        """The first by the registered comparison that is not retired itself."""
        retired = {(rule.game.sha256, rule.level) for rule in self.rules.values() if rule.retired}
        return next((target for target, game in governed.ranked if (game.sha256, target.level) not in retired), None)

    def advice(self, governed: Governed) -> str:
        if not (target := self.next_target(governed)):
            return "No fallback target is left."
        order = "the registered order" if governed.entry.receipt.compare == "listed" else "fewest baseline actions"
        return f"The next target, by {order}, is {target}."

    def admit_paid(self, games: Sequence[Identity], target: str, start: Callable[[], BankedState | None]) -> None:
        """A paid run may not start at a retired entry, nor aim at what it cannot reach without winning that level."""
        for governed in self.rules.values():
            rule = governed.entry.receipt
            if not governed.retired or governed.game.sha256 not in [game.sha256 for game in games]:
                continue
            origin = start()
            bank = origin if origin and origin.game.sha256 == governed.game.sha256 else None
            before = governed.level - 1 - (bank.levels if bank else 0)
            at_entry = before == 0 and (not bank or rule.frame in (None, bank.frame))
            if at_entry or (before > 0 and len(games) == 1 and _needs_more_levels(target, before)):
                Stop.RETIRED.fail(
                    f"This would pay for level {governed.level} of {rule.game}, which the stop rule {rule.name} "
                    f"has retired. {self.advice(governed)}"
                )


def _needs_more_levels(target: str, levels: int) -> bool:
    """Whether the target is false until more than `levels` are gained. It looks only at levels and games won."""

    def possible(node: tree.Node, gained: int) -> bool:
        if tree.variables(node) <= {"levels_completed", "games_won"}:
            try:
                return bool(exact.evaluate(node, {"levels_completed": Fraction(gained), "games_won": Fraction(0)}))
            except exact.Undefined:
                return False
        if isinstance(node, tree.Apply) and node.operator in ("and", "or"):
            return (all if node.operator == "and" else any)(possible(part, gained) for part in node.operands)
        return True

    condition = tree.parse_condition(target, ("levels_completed", "games_won", "actions", "resets", "score", "usd"))
    return not any(possible(condition, gained) for gained in range(levels + 1))


def read_stops(log: Reader) -> Stops:
    stops = Stops()
    kinds: tuple[type[Receipt], ...] = (GameReceipt, StopRule, Cycle, Search)
    for entry in log.entries(*kinds):
        stops.add(entry, log.shelf(entry.position).read)
    return stops

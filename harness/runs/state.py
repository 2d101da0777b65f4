"""What one run's receipts add up to, and the order that they must come in. No I/O.

The runner writes only what this accepts, and the audit reads the log through it again. Whether the engine really gave
these replies is a separate question: see `replay`.
"""

from dataclasses import dataclass, field
from fractions import Fraction

import msgspec

from harness.games.banks import BankedState
from harness.games.identity import Identity
from harness.games.moves import Move
from harness.games.scoring import GameResult, Tally, fraction_text
from harness.games.verdict import Effect
from harness.runs.checks import Rule
from harness.runs.outcome import Summary, judge
from harness.runs.receipts import (
    NANOUSD,
    Action,
    Bank,
    Bill,
    Cutoff,
    End,
    Limit,
    Opening,
    Resume,
    RunReceipt,
    StopReason,
)
from harness.runs.registry import Run
from ledger.receipts import BLOB_PREFIX, Blob

MIN_UNCOUNTED = 1000
"""Moves that cost nothing are limited too: to the action budget, or to this if that is less."""


@dataclass
class GameState:
    identity: Identity
    seed: int
    tally: Tally
    bank: str | None
    """The latest banked state on this game's route."""
    from_bank: bool = False
    since_bank: list[Move] = field(default_factory=list)
    last: Opening | Action | None = None

    @property
    def moves_made(self) -> int:
        return self.tally.actions + self.tally.uncounted


class RunState:
    def __init__(self, run: Run, origin: BankedState | None) -> None:
        """`origin` is the banked state that the registration starts from."""
        self.id, self.terms = run.id, run.registered.receipt
        self.count, self.nanousd = 1, 0
        self.ended = False
        self.bill: Bill | None = None
        self.cutoff: Limit | None = None
        self.owed_bank: Bank | None = None
        self.latest_bank: BankedState | None = None
        self.games: dict[str, GameState] = {}
        seed = 0 if self.terms.hosted else int((run.start.receipt.nonce or "0")[:8], 16)
        for name, identity in run.registered.identities.items():
            if origin and origin.game == identity:
                tally = Tally(name, identity.baselines, origin.levels)
                self.games[name] = GameState(identity, origin.seed, tally, f"{BLOB_PREFIX}{self.terms.start}", True)
            else:
                self.games[name] = GameState(identity, seed, Tally(name, identity.baselines), None)

    def moves_left(self, game: str) -> int:
        """How many more moves are within the budget, whatever they turn out to be."""
        tally, budget = self.games[game].tally, self.terms.budget_actions
        return min(budget - tally.actions, max(budget, MIN_UNCOUNTED) - tally.uncounted)

    def apply(self, receipt: RunReceipt) -> None:
        if self.ended:
            Rule.AFTER_END.fail("It comes after the run's end.")
        if receipt.n != self.count:
            Rule.NUMBERING.fail(f"It is numbered {receipt.n} within its run, where {self.count} is next.")
        if self.owed_bank and isinstance(receipt, Action | Opening | End):
            Rule.MISSING_BANK.fail(f"Level {self.owed_bank.levels} of {self.owed_bank.game} was gained and not banked.")
        match receipt:
            case Action():
                self._act(receipt)
            case Opening():
                self._open(receipt)
            case Bank():
                self._bank(receipt)
            case Resume() if receipt.tools != self.terms.tools:
                Rule.BUILD.fail(f"It resumes with {receipt.tools}, but {self.terms.tools} are registered.")
            case Resume():
                self.cutoff = None
            case Cutoff():
                self.cutoff = receipt.limit
            case Bill():
                self.bill, self.nanousd = receipt, receipt.nanousd
            case End():
                self._end(receipt)
        self.count += 1

    def _game(self, name: str) -> GameState:
        if name not in self.games:
            Rule.UNREGISTERED_GAME.fail(f"It plays {name}, which {self.terms.name} does not register.")
        return self.games[name]

    def _open(self, opening: Opening) -> None:
        game = self._game(opening.game)
        if game.last:
            Rule.OPENING.fail(f"It opens {opening.game} a second time.")
        game.last = opening
        game.tally.begin_play(opening.levels)

    def _act(self, action: Action) -> None:
        game = self._game(action.game)
        if not game.last:
            Rule.OPENING.fail(f"It moves in {action.game}, which the run has not opened.")
        if self.moves_left(action.game) <= 0:
            Rule.ACTION_LIMIT.fail(f"It goes past the budget of {self.terms.budget_actions} actions for {action.game}.")
        solved = action.effect is Effect.SOLVED
        if solved and action.levels <= game.last.levels:
            Rule.UNEARNED_LEVEL.fail(f"It says solved, but levels go from {game.last.levels} to {action.levels}.")
        game.last = action
        game.tally.add(action.move, action.effect, action.state, action.levels)
        if action.effect.reached_game:
            game.since_bank.append(action.move)
        if solved:
            self.latest_bank = BankedState(
                format=1,
                game=game.identity,
                seed=game.seed,
                parent=game.bank,
                moves=tuple(game.since_bank),
                state=action.state,
                levels=action.levels,
                frame=action.frame.removeprefix(BLOB_PREFIX),
            )
            self.owed_bank = Bank(game=action.game, levels=action.levels, content=self.latest_bank.blob())

    def _bank(self, bank: Bank) -> None:
        if not (owed := self.owed_bank):
            Rule.GHOST_BANK.fail(f"It banks level {bank.levels} of {bank.game}, but no level has just been gained.")
        if (bank.game, bank.levels, bank.content) != (owed.game, owed.levels, owed.content):
            Rule.BANK_CONTENT.fail(
                f"It banks {bank.content:.17} at level {bank.levels} of {bank.game}, "
                f"but the run's moves give {owed.content:.17} at level {owed.levels} of {owed.game}."
            )
        game = self.games[owed.game]
        game.bank, game.since_bank, self.owed_bank = str(owed.content), [], None

    def _end(self, end: End) -> None:
        found = self.ending(end.error)
        for name in [name for name in End.__struct_fields__ if name not in ("t", "run", "n", "outcome")]:
            if getattr(end, name) != getattr(found, name):
                Rule.SUMMARY.fail(
                    f"It claims {name} = {getattr(end, name)!s:.80}; the receipts give {getattr(found, name)!s:.80}."
                )
        if end.outcome != found.outcome:
            Rule.OUTCOME.fail(f"It claims the outcome {end.outcome}; the receipts give {found.outcome}.")
        self.ended = True

    def results(self) -> list[GameResult]:
        return [game.tally.result() for game in self.games.values()]

    def ending(self, error: str | None = None) -> End:
        """The receipt that would end the run here."""
        tallies = [game.tally for game in self.games.values()]
        summary = Summary(
            levels_completed=sum(tally.levels_gained for tally in tallies),
            actions=sum(tally.actions for tally in tallies),
            resets=sum(tally.resets for tally in tallies),
            score=sum((tally.score for tally in tallies), Fraction(0)) / len(self.terms.games),
            games_won=sum(tally.won for tally in tallies),
            usd=Fraction(self.nanousd, NANOUSD),
        )
        return End(
            outcome=judge(self.terms.target, self.terms.falsifier, summary),
            stop_reason=self._stop_reason(bool(error)),
            error=error,
            levels_completed=summary.levels_completed,
            actions=summary.actions,
            resets=summary.resets,
            games_won=summary.games_won,
            plays=sum(tally.plays for tally in tallies),
            score=fraction_text(summary.score),
            nanousd=self.nanousd,
            games=Blob(msgspec.json.encode(self.results())),
        )

    def _stop_reason(self, failed: bool) -> StopReason:
        unwon = [name for name, game in self.games.items() if not game.tally.won]
        if unwon and self.cutoff:
            return self.cutoff
        if failed:
            return "agent_error"
        if not unwon:
            return "all_won"
        return "action_limit" if any(self.moves_left(name) <= 0 for name in unwon) else "agent_stopped"

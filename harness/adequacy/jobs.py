"""Does one job of a test. The run and the audit both come here, with new sandboxes each time."""

import contextlib
import itertools
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import msgspec

from harness.adequacy import arena, walks
from harness.adequacy.foreign import ForeignWorld
from harness.adequacy.games.base import Game
from harness.adequacy.games.catalogue import built_in
from harness.adequacy.gates import Examination
from harness.adequacy.receipts import Job, Played, Record, Terms
from harness.adequacy.referee import Referee, stream_of
from harness.adequacy.schedule import own_name
from harness.adequacy.search import Dynamics, sampler, searcher
from harness.adequacy.world import Fault, LocalWorld, World
from harness.progress import Progress, silent
from ledger.errors import BadInput, CannotCheck
from ledger.receipts import blob_name

F = TypeVar("F", bound=Callable[..., object])

_WORTH_COMPILING = 5000
"""Simulations a ply, or random games. Either form gives the same result, so this decides only the speed."""


@dataclass(frozen=True)
class Code:
    """Rules: the name of a built-in game, or the text of a file."""

    name: str
    text: str | None = None

    @staticmethod
    def of(text: str) -> "Code":
        return Code(blob_name(text.encode()), text)

    @property
    def game(self) -> Game | None:
        return built_in(self.name) if self.text is None else None

    @property
    def as_reference(self) -> str:
        return self.name if self.text is None else own_name(self.name)

    @contextlib.contextmanager
    def opened(self, fast: bool = False) -> Iterator[World]:
        if game := self.game:
            yield LocalWorld(game, _on_first_use(searcher, game) if fast else searcher(game.dynamics))
        else:
            with contextlib.closing(ForeignWorld(self.text or "")) as world:
                yield world


def _on_first_use(kernel: Callable[[Dynamics], F], game: Game) -> F:
    """Compiled. numba is slow to import, and a test that an early gate ends never needs it."""

    def run(*arguments: object) -> object:
        from harness.adequacy.compiler import compiled

        return compiled(kernel, game.dynamics)(*arguments)

    return run  # type: ignore[return-value]


@dataclass(frozen=True)
class Trial:
    game: Code
    model: Code
    terms: Terms

    @property
    def key(self) -> str:
        """Any change to the model changes all its games, so it cannot have been fitted to them."""
        return f"{self.terms.seed} {self.model.name}"

    @property
    def heavy(self) -> bool:
        terms = self.terms
        return (terms.planner_games + 2 * terms.seeds * terms.games_per_seed) * terms.simulations >= _WORTH_COMPILING

    @contextlib.contextmanager
    def opened(self, fast: bool) -> Iterator[tuple[Referee, World]]:
        with self.game.opened(fast) as truth, self.model.opened(fast) as model:
            referee = Referee(truth, self.terms.simulations, self.terms.samples)
            if self.model.game and model.deals() != referee.deals:
                raise BadInput(f"{self.model.name} is another game, not a model of this one.")
            yield referee, model

    def do(self, job: Job, progress: Progress = silent) -> Record:
        terms, stream = self.terms, stream_of(self.key, job.stage)
        with self.opened(self.heavy) as (referee, model):
            if job.stage == "arena":
                return arena.play_job(referee, model, job, terms.arms, self.key)
            examination = Examination(referee, model)
            if job.stage == "rarity":
                return Record(flawed_games=self._flawed_games(referee, examination, stream))
            deep = walks.deepest_first(referee)
            visits = {
                "random": walks.random_games(referee, terms.random_games, stream),
                "planner": walks.planner_games(referee, terms.planner_games, stream),
                "deep": itertools.islice(deep, terms.deep_states),
                "survival": walks.survival_games(referee, terms.survival_games, stream),
            }[job.stage]
            record = examination.survey(
                visits, to_the_end=terms.measure, tick=lambda states: progress(f"{job.stage} states", states, None)
            )
            exhausted = job.stage == "deep" and not record.failure and next(deep, None) is None
            return msgspec.structs.replace(record, exhausted=exhausted)

    def _flawed_games(self, referee: Referee, examination: Examination, stream: int) -> int:
        game, model, games = self.game.game, self.model.game, self.terms.rarity_games
        if game and model and game.moves_like(model) and games >= _WORTH_COMPILING:
            opening = referee.deals[0]
            return _on_first_use(sampler, game)(game.encode(opening), model.encode(opening), games, stream)
        return examination.flawed_games(walks.random_games(referee, games, stream))

    def check_compiled(self, job: Job) -> None:
        """Hold the machine code against the interpreter, at a position that depends on the job."""
        if self.heavy and self.game.game and job.stage in ("planner", "arena"):
            stream = stream_of(self.key, job)
            with self.opened(fast=True) as (fast, _), self.opened(fast=False) as (plain, _):
                visits = list(walks.random_games(plain, 1, stream))[:-1]
                turn = plain.step(visits[stream % len(visits)].state)
                if fast.own_choice(turn, stream) != plain.own_choice(turn, stream):
                    raise CannotCheck("The compiled search disagrees with the interpreted one on this machine.")

    def seconds_a_game(self) -> float:
        """A rough forecast for one game in each arm, from a second of the truth's games and a few model moves."""
        with self.opened(self.heavy) as (referee, model):
            referee.own_choice(referee.start(0), 0)  # Compiling is not part of a game.
            began, games = time.monotonic(), list[Played]()
            while not games or (len(games) < 10 and time.monotonic() < began + 1):
                games.append(arena.play(referee, referee.own_choice, referee.own_choice, 1, stream_of(len(games))))
            self_play, plies = (time.monotonic() - began) / len(games), sum(len(game.actions) for game in games)
            deal, actions = referee.deals[games[0].deal], games[0].actions
            turns = [referee.step(deal, *actions[: len(actions) * sixths // 6]) for sixths in (1, 3, 5)]
            with contextlib.suppress(Fault):
                model.deals()
                began = time.monotonic()
                for turn in turns:
                    referee.choice_of(model, turn, 0)
            return 1.5 * self_play + (time.monotonic() - began) / len(turns) * plies / len(games) / 2

"""The steps of a synthesis. The same replies bring the same questions, which is how it resumes and is audited."""

import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass

from harness.adequacy import arena, walks
from harness.adequacy.gates import Examination
from harness.adequacy.jobs import Code
from harness.adequacy.receipts import Played, Terms
from harness.adequacy.referee import Referee, stream_of
from harness.adequacy.synthesis import prompts
from harness.adequacy.synthesis.receipts import Course, Method, Round
from harness.adequacy.world import Choice, Fault, State, Turn
from harness.llm.receipts import OverBudget
from harness.progress import Progress, silent

Ask = Callable[[str], str]
"""Gives the LLM's reply to a prompt, or raises `OverBudget`."""

_EXAMPLES, _PROBLEMS = 30, 20


@dataclass(frozen=True)
class Procedure:
    game: Code
    rules: str
    method: Method
    terms: Terms

    def follow(self, ask: Ask, progress: Progress = silent) -> tuple[str, Course]:
        """Return the last model that the LLM wrote."""
        codes, rounds, games, cut_short = list[str](), list[Round](), list[Played](), False
        with self.game.opened() as truth:
            referee = Referee(truth, self.terms.simulations, self.terms.samples)
            try:
                self._write(referee, ask, codes, rounds, progress)
                self._meet_the_llm(referee, ask, codes[-1], games, progress)
            except OverBudget:
                if not codes:
                    raise
                cut_short = True
        return codes[-1], Course(tuple(rounds), tuple(games), cut_short)

    def _write(self, referee: Referee, ask: Ask, codes: list[str], rounds: list[Round], progress: Progress) -> None:
        visits = list(walks.random_games(referee, self.method.shown_games, stream_of(self.terms.seed, "shown")))
        steps = ((visit.parent.state, visit.step, visit.state) for visit in visits if visit.parent)
        examples = [
            prompts.example(state, referee.answer(state), action, referee.answer(after))
            for state, action, after in itertools.islice(steps, _EXAMPLES)
        ]
        prompt, states = prompts.first(self.rules, referee.hides, examples), [visit.state for visit in visits]
        for number in range(self.method.repairs + 1):
            progress("rounds", number, self.method.repairs + 1)
            codes.append(prompts.code_in(ask(prompt)))
            states = self._own_play(referee, codes[-1], number) + states
            distinct = list(dict.fromkeys(states))
            with Code.of(codes[-1]).opened() as model:
                examination = Examination(referee, model)
                opening = examination.opening_problem()
                problems = [opening] if opening else list(filter(None, examination.problems(distinct)))
            rounds.append(Round(len(distinct), len(distinct if opening else problems)))
            if not problems:
                break
            prompt = prompts.repair(self.rules, referee.hides, codes[-1], problems[:_PROBLEMS])

    def _own_play(self, referee: Referee, code: str, number: int) -> list[State]:
        """The true states that the model's planner reaches against itself. Later rounds keep them, as in DAgger."""
        states = []
        with Code.of(code).opened() as model:
            planner = functools.partial(referee.choice_of, model)
            for game in range(self.method.own_play_games):
                played = arena.play(referee, planner, planner, 1, stream_of(self.terms.seed, "own play", number, game))
                states.append(referee.deals[played.deal])
                for action in played.actions:
                    states.append(referee.step(states[-1], action).state)
        return states

    def _meet_the_llm(self, referee: Referee, ask: Ask, code: str, games: list[Played], progress: Progress) -> None:
        def llm(turn: Turn, stream: int) -> Choice:
            player = turn.state[1]
            seen = referee.answer(turn.state).observations[player - 1] if referee.hides else turn.state[0]
            action = prompts.action_in(ask(prompts.move(self.rules, seen, player, turn.actions)))
            if action is None or action not in turn.actions:
                raise Fault("the LLM names no legal action")
            return Choice(action)

        with Code.of(code).opened() as model:
            planner = functools.partial(referee.choice_of, model)
            for game in range(self.method.baseline_games):
                progress("games against the LLM", game, self.method.baseline_games)
                stream = stream_of(self.terms.seed, "baseline", game)
                games.append(arena.play(referee, planner, llm, arena.seat_in(game), stream))

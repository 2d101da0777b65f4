"""The miss ladder. Each rung is asked only if those before it hold, and the first that does not gives the cause."""

from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from harness.agents.claude import Claude
from harness.agents.cloning import CloneProbe
from harness.agents.examinee import Examinee
from harness.agents.ladder.targets import out_of_reach, within_reach
from harness.agents.priors.mechanics import contradicts, fires
from harness.agents.priors.registry import Priors
from harness.agents.receipts import Cause, Delivery, Memory, Prior, Promise, Rung
from harness.agents.records import Records
from harness.games.verdict import Effect
from harness.runs.receipts import Action, Cutoff, Opening
from harness.runs.registry import Run
from harness.runs.terms import nanousd
from ledger.receipts import BLOB_PREFIX

_MOST_CITED = 20
_QUESTIONS: dict[str, Cause] = {
    "Was the knowledge delivered?": "not_delivered",
    "Was it true?": "untrue",
    "Did the executor do what it claimed?": "executor",
    "Was the target right?": "target",
    "Did the player do its part?": "llm",
}


@dataclass(frozen=True)
class Step:
    question: str
    answer: Literal["yes", "no", "unknown"]
    reason: str
    """If the answer is unknown, what is missing."""
    receipts: tuple[int, ...]

    @property
    def rung(self) -> Rung:
        return Rung(self.answer, self.receipts)


Found = tuple[Literal["yes", "no", "unknown"], str, list[int]]


def climb(ladder: "Ladder") -> tuple[Cause, list[Step]]:
    steps = []
    for (question, cause), (answer, reason, cited) in zip(_QUESTIONS.items(), ladder.answers(), strict=True):
        steps.append(Step(question, answer, reason, tuple(sorted(set(cited))[:_MOST_CITED])))
        if answer == "no":
            return "agent" if cause == "llm" and not ladder.is_llm else cause, steps
        if answer == "unknown":
            break
    return "undetermined", steps


class Ladder:
    """The answers for one run, from the receipts before `before`."""

    def __init__(self, records: Records, run: Run, before: int | None) -> None:
        self.records, self.run, self.before = records, run, before
        agent = records.frozen(run).plan.agent
        player = agent.sitter if isinstance(agent, Examinee) else agent
        self.is_llm, self.is_opaque = isinstance(player, Claude), player.brings_its_own
        self.player = agent if isinstance(agent, Claude) and not agent.hunt else None
        """A claude agent whose `usd_per_game` and `turns` each end a game, which leaves no receipt."""
        self.entries = [entry for entry in records.of_run(run) if before is None or entry.position < before]
        self.deliveries = [entry for entry in self.entries if isinstance(entry.receipt, Delivery)]
        last = {e.receipt.game: e.receipt for e in self.entries if isinstance(e.receipt, Action | Opening)}
        self.stuck = {
            game: seen.levels + 1 for game, seen in last.items() if seen.state != "WIN" and game in run.registered.games
        }
        for game in [game for game in self.stuck if self._spent(game) and last[game].levels]:
            if getattr(last[game], "effect", None) is Effect.SOLVED:
                self.stuck[game] -= 1  # It never had a move on the level that it had just reached.

    def _spent(self, game: str) -> bool:
        made = [e.receipt for e in self.entries if isinstance(e.receipt, Action) and e.receipt.game == game]
        return sum(action.effect.counted for action in made) >= self.run.registered.receipt.budget_actions

    def answers(self) -> Iterator[Found]:
        for ask in (self._delivered, self._true, self._executed, self._target, self._player):
            yield ask()

    def _delivered(self) -> Found:
        if not (self.is_llm or self.is_opaque):
            return "yes", "This kind of agent takes no knowledge.", [self.run.registered.entry.position]
        priors, games = Priors(self.records, self.run.start.position), self.run.registered.identities
        due = [
            known
            for game, level in self.stuck.items()
            for part in priors.offered(games[game], level, (Prior, Memory))
            for known in part
            if known.row.game
        ]
        given = {name for entry in self.deliveries for name in entry.receipt.rows}
        if absent := [known for known in due if known.row.name not in given]:
            names, cited = ", ".join(known.row.name for known in absent[:5]), [k.entry.position for k in absent]
            if self.is_opaque:
                return "unknown", f"Missing: a record of whether the agent's own program was given {names}.", cited
            return "no", f"The registry held {names} for the level on which it stopped, and it did not get that.", cited
        cited = [entry.position for entry in self.deliveries] or [self.run.start.position]
        return "yes", f"The registry held {len(due)} row(s) for where it stopped, and none was left out.", cited

    def _true(self) -> Found:
        priors, doubts = Priors(self.records, self.before), []
        given = {name: e for e in self.deliveries for name in e.receipt.rows if e.receipt.game in self.stuck}
        rows = [(priors.rows[name], entry) for name, entry in given.items() if name in priors.rows]
        for known, entry in rows:
            row, cited = known.row, [known.entry.position, entry.position]
            if not row.game or row.level not in (None, self.stuck[entry.receipt.game]):
                continue
            played, positions = self.records.played(self.run, entry.receipt.game, self.before)
            against = [at for at, t in zip(positions, played.transitions, strict=True) if contradicts(row, t)]
            if against or known.trial is not None:
                return (
                    "no",
                    f"It was given {row.name}, which a recorded move contradicts.",
                    [*cited, *(against[:1] or [known.trial or 0])],
                )
            tested = known.entry.receipt.tier in ("verified_by_winning", "confirmed_on_clone")
            if not (tested or any(fires(row, transition) for transition in played.transitions)):
                doubts.append((row.name, cited))
        if doubts:
            return "unknown", f"Missing: an experiment on {doubts[0][0]}, which it was given untested.", doubts[0][1]
        cited = [known.entry.position for known, _ in rows] or [self.run.start.position]
        return "yes", "No row that it was given about that level is contradicted or untested.", cited

    def _executed(self) -> Found:
        promise, left = None, 0
        for entry in self.entries:
            match receipt := entry.receipt:
                case CloneProbe(faithful=False) if self.stuck.get(receipt.game) == receipt.levels + 1:
                    return "no", "The clone was not the live game on the level where it stopped.", [entry.position]
                case Action(effect=Effect.FAULT):
                    return "no", f"{receipt.move} was sent, and the engine raised an error on it.", [entry.position]
                case Promise():
                    promise, left = entry, receipt.moves
                case Action() if (
                    promise and (left := left - 1) == 0 and receipt.frame != BLOB_PREFIX + promise.receipt.frame
                ):
                    return "no", "A plan did not end where the clone had.", [promise.position, entry.position]
        return self._finished()

    def _finished(self) -> Found:
        end = self.run.end
        if not end or (self.before is not None and end.position >= self.before):
            return "unknown", "Missing: the end of the run. Resume it.", [self.run.start.position]
        if end.receipt.error:
            return "no", "The agent's program failed before it had finished.", [end.position]
        return "yes", "Every move was made, every plan ended as promised, and nothing failed.", [end.position]

    def _target(self) -> Found:
        if cited := out_of_reach(self.records, self.run, self.before):
            return "no", "The target needs a level, and none of its games can be won from there.", cited
        if cited := within_reach(self.records, self.run, self.before):
            return "yes", "A recorded play meets the target within this budget.", cited
        advice = "Missing: a play that meets the target within this budget. Run a script or a search agent on it."
        return "unknown", advice, [self.run.registered.entry.position]

    def _player(self) -> Found:
        if cut := [entry for entry in self.entries if isinstance(entry.receipt, Cutoff)]:
            limit = cut[0].receipt.limit.replace("_", " ")
            return "unknown", f"Missing: a run that its {limit} does not cut off.", [cut[0].position]
        for key, position in self._shares_used_up():
            return "unknown", f"Missing: a run that its {key} does not cut off.", [position]
        assert self.run.end
        reason = "It had what was known, its moves were made and the target was in reach, and its choices missed."
        return "no", reason, [self.run.end.position]

    def _shares_used_up(self) -> Iterator[tuple[str, int]]:
        """Each limit that was reached in an unwon game, with the last call made there."""
        if not (self.player and (transcript := self.records.transcript(self.run))):
            return
        openings = [entry for entry in self.entries if isinstance(entry.receipt, Opening)]
        starts, share = [entry.position for entry in openings], self.player.usd_per_game
        for number, opening in enumerate(openings, 1):
            sent = [(at, attempt) for at, attempt, _ in transcript.attempts if bisect(starts, at) == number]
            if not sent or opening.receipt.game not in self.stuck:
                continue
            results = {a.attempt: found[1] for _, a in sent if (found := transcript.results.get(a.attempt))}
            spent = sum(results[a.attempt].nanousd if a.attempt in results else a.reserved_nanousd for _, a in sent)
            if share is not None and spent >= nanousd(share, "agent.usd_per_game"):
                yield "usd_per_game", sent[-1][0]
            if sum(result.outcome == "answered" for result in results.values()) >= self.player.turns:
                yield "limit of turns", sent[-1][0]

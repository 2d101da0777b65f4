"""All that the mind does to the world goes through here.

While the run's record lasts, each call must be the record's next event, and is answered from it. After that, calls go
to the live table. So a first launch, a resume and the audit's re-execution are one piece of code.
"""

import contextlib
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any, NoReturn, TypeVar

from harness.agents.body.transitions import Played, Transition
from harness.agents.receipts import Conduct, ToolOutput
from harness.agents.records import Records
from harness.games.moves import Move
from harness.games.player import Player
from harness.games.verdict import Step
from harness.llm import receipts as llm
from harness.llm.meter import Reply
from harness.llm.secrecy import Redactor
from harness.llm.transcript import Diverged, Replay
from harness.runs.agent import GateShut, Table
from harness.runs.receipts import Action, Cutoff, Opening, RunReceipt, salted, unsalted
from harness.runs.registry import Run
from ledger.errors import BadInput
from ledger.receipts import Blob, Entry

R = TypeVar("R", bound=RunReceipt)


class Ended(Exception):
    """The record is over, and there is no live table."""

    def __init__(self, at_a_call: bool) -> None:
        self.at_a_call = at_a_call


class Blocked(Exception):
    """The action gate refused the move."""


class Tape:
    def __init__(self, records: Records, run: Run, live: Table | None = None) -> None:
        self.records, self.run, self.live = records, run, live
        self.nanousd, self.sent_live, self._redact = 0, False, Redactor()
        self.watch: Callable[[RunReceipt], None] = lambda _: None
        """Sees each move and receipt of the agent's, recorded or new."""
        transcript = records.transcript(run)
        events = [entry for entry in records.of_run(run) if not isinstance(entry.receipt, Opening | Cutoff)]
        events += [Entry(position, b"", sent) for position, sent, _ in (transcript.attempts if transcript else ())]
        self.events = deque(sorted(events, key=lambda entry: entry.position))
        self._replay = Replay(transcript) if transcript else None
        self._answered = {number: found[0] for number, found in (transcript.results if transcript else {}).items()}
        self._engine: Player | None = None

    def open(self, name: str) -> Played:
        self.close()
        game, seed, origin = self.records.start(self.run, name)
        if self.live and not self.events:
            return Played(game, seed, origin, self.live.view(name))
        self._engine = Player(game, seed, self.records.limits)
        return Played(game, seed, origin, self._engine.follow(origin))

    def close(self) -> None:
        if self._engine:
            self._engine.close()
        self._engine = None

    def play(self, played: Played, move: Move) -> Step:
        name = played.game.identity.id
        if self.run.registered.receipt.gate and self._comes_next("gate"):
            raise Blocked(self.outside("gate", str))
        if entry := self._next(Action, f"the move {move}"):
            if (entry.receipt.game, entry.receipt.move) != (name, move):
                self._differs(entry, f"has {entry.receipt.move}, where the replies lead to {move} in {name}")
            assert self._engine
            (step,) = self._engine.play([move], self.run.registered.receipt.mode)
        else:
            assert self.live
            try:
                (step,) = self.live.play(name, [move])
            except GateShut as refusal:
                raise Blocked(self.outside("gate", refusal.__str__)) from None
        played.transitions.append(Transition(played.view(), step))
        view = step.view
        self.watch(Action(game=name, move=move, effect=step.effect, state=view.state, levels=view.levels, frame=""))
        return step

    def record(self, receipt: RunReceipt) -> None:
        """A receipt that follows from the record."""
        if entry := self._next(type(receipt), f"a {receipt.kind()}"):
            for field in [field for field in receipt.__struct_fields__ if field not in ("t", "run", "n")]:
                due, found = getattr(receipt, field), getattr(entry.receipt, field)
                if isinstance(due, Blob):
                    due, found = unsalted(due.data), unsalted(self.records.shelf(entry.position).read(found))
                if due != found:
                    self._differs(entry, f"has {field} = {found!r:.200}, where the replies lead to {due!r:.200}")
        else:
            assert self.live
            self.live.record(receipt)
        self.watch(receipt)

    def kept(self, kind: type[R], make: Callable[[], R]) -> Entry[R]:
        """A receipt that cannot be made twice alike, so `make` is called only for a new one, which has no position."""
        if entry := self._next(kind, f"a {kind.kind()}"):
            return entry
        assert self.live
        self.live.record(receipt := make())
        return Entry(-1, b"", receipt)

    def outside(self, tool: str, work: Callable[[], str]) -> str:
        """The text that `work` gave, or its `BadInput`, when the run first came here."""

        def make() -> ToolOutput:
            try:
                text, failed = work(), False
            except BadInput as objection:
                text, failed = str(objection), True
            return ToolOutput(tool=tool, failed=failed, text=salted(self._redact(text.encode(errors="replace"))))

        position, _, output = entry = self.kept(ToolOutput, make)
        if output.tool != tool:
            self._differs(entry, f"is the output of {output.tool}, where the replies lead to {tool}")
        blob = output.text.data if isinstance(output.text, Blob) else self.records.shelf(position).read(output.text)
        if output.failed:
            raise BadInput(unsalted(blob).decode(errors="replace"))
        return unsalted(blob).decode(errors="replace")

    def send(self, api: llm.Api, body: bytes, *, headers: Mapping[str, str] = {}, call: int | None = None) -> Reply:
        if entry := self._next(llm.Attempt, "a call to the model"):
            assert self._replay
            if self.events and self._answered.get(entry.receipt.attempt, 0) > self.events[0].position:
                self._differs(self.events[0], f"comes before the reply to receipt {entry.position}")
            try:
                reply = self._replay.send(api, self._redact(body))
            except Diverged:
                self._differs(entry, "sends another request than the registration and the earlier replies lead to")
        else:
            assert self.live
            reply, self.sent_live = self.live.meter.send(api, body, headers=headers, call=call), True
        self.nanousd += reply.nanousd
        return reply

    def pause(self, seconds: float) -> None:
        if self.live and not self.events:
            self.live.meter.pause(seconds)

    def finish(self) -> None:
        if self.events:
            self._differs(self.events[0], "comes after the agent had stopped")

    def _comes_next(self, tool: str) -> bool:
        with contextlib.suppress(IndexError):
            return isinstance(output := self.events[0].receipt, ToolOutput) and output.tool == tool
        return False

    def _next(self, kind: type, due: str) -> Entry[Any] | None:
        if not self.events:
            if not self.live:
                raise Ended(kind is llm.Attempt)
            return None
        if not isinstance((entry := self.events.popleft()).receipt, kind):
            self._differs(entry, f"is a {entry.receipt.kind()}, where the replies lead to {due}")
        return entry

    def _differs(self, entry: Entry[Any], how: str) -> NoReturn:
        Conduct.REEXECUTION.fail(f"Receipt {entry.position} {how}.")

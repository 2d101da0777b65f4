"""A command agent as a candidate. It is launched once for each attempt and each interview, in one folder."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msgspec import structs

from harness.agents.command import Command
from harness.agents.exam import formal
from harness.agents.exam.conduct import conduct
from harness.agents.exam.formal import Accepted
from harness.agents.exam.lines import read_lines
from harness.agents.exam.order import Exam
from harness.agents.examinee import Examinee
from harness.agents.outages import interrupting
from harness.agents.receipts import Interview, Testimony
from harness.agents.records import LedgerRecords
from harness.games.moves import RESET, Move
from harness.games.verdict import Step
from harness.llm.secrecy import Redactor
from harness.runs.agent import Materials, Table
from harness.runs.receipts import Action, Output, RunReceipt, unsalted
from harness.runs.session import Session
from ledger.receipts import Blob

_MOST_TEXT_BYTES, _MOST_FILE_BYTES, _MOST_FILES = 1 << 18, 4 << 20, 100
_OF_A_PROOF = re.compile(rf"{formal.LEAN_FILE.pattern}|\w{{1,64}}\.py", re.ASCII)


def printed_answer(outputs: Iterable[bytes]) -> str:
    return b"".join(outputs)[-_MOST_TEXT_BYTES:].decode(errors="replace")


class _Candidate(Session):
    """The run's own session, sharing all its state, through which only an attempt's moves pass."""

    def __init__(self, session: Session, exam: Exam, command: Command, materials: Materials) -> None:
        self.__dict__ = session.__dict__
        self.exam, self.formal, self._command, self._materials = exam, False, command, materials
        self._given_up, self.printed = False, list[bytes]()

    def play(self, game: str, moves: Sequence[Move], *, all_grids: bool = False, reasoning: bytes = b"") -> list[Step]:
        steps: list[Step] = []
        for move in moves:
            self._given_up |= move == RESET and not self.exam.needs_reset
            if self.exam.phase != "attempt" or self._given_up or self.exam.spent or (self.exam.lost and move != RESET):
                break
            for step in super().play(game, [move], all_grids=all_grids, reasoning=reasoning):
                view = step.view
                self.exam.apply(
                    Action(game=game, move=step.move, effect=step.effect, state=view.state, levels=0, frame="")
                )
                steps.append(step)
        return steps

    def record(self, *receipts: RunReceipt) -> None:
        for receipt in receipts:
            self.exam.apply(receipt)
            if isinstance(receipt, Interview):
                self.printed.clear()
            elif isinstance(receipt, Output) and isinstance(receipt.text, Blob):
                self.printed.append(unsalted(receipt.text.data))
        super().record(*receipts)

    def attempt(self, invitation: str) -> None:
        self._given_up = False
        self.play(self.games[0], [RESET] * self.exam.needs_reset)
        self._launch("attempt", invitation)

    def answer(self, questions: str) -> str:
        self._launch("interview", questions)
        return printed_answer(self.printed)

    def _launch(self, phase: str, message: str) -> None:
        told = {"PROOFBOOK_PHASE": phase, "PROOFBOOK_ATTEMPT": str(self.exam.attempts), "PROOFBOOK_MESSAGE": message}
        structs.replace(self._command, env=self._command.env | told).play(self, self._materials, again=True)

    def files(self) -> Mapping[str, bytes]:
        assert self._materials.workspace
        folder = self._materials.workspace.local("work", self.state.id).resolve()
        found = [path for path in sorted(folder.glob("*")) if not path.is_symlink()]
        found += [file for path in found if path.name in ("Model", "Proof") for file in sorted(path.glob("*.lean"))]
        named = {path.relative_to(folder).as_posix(): path for path in found if _is_plain_file(path)}
        chosen = [name for name in named if _OF_A_PROOF.fullmatch(name)][:_MOST_FILES]
        return {name: Redactor()(named[name].read_bytes()) for name in chosen}

    def model(self) -> None:
        """It submits one only with a proof."""

    def proof(self, bound: int | None) -> Accepted | None:
        workspace = self._materials.workspace
        assert workspace
        with workspace.reader() as log:
            records = LedgerRecords(log, workspace.library())
            played, _ = records.played(records.registry.runs[self.state.id], self.games[0])
        with interrupting(self):
            return formal.judge(workspace, self.files(), played, bound)[0]


def _is_plain_file(path: Path) -> bool:
    """A link could lead out of the sandbox's folder."""
    return not path.is_symlink() and path.is_file() and path.stat().st_size <= _MOST_FILE_BYTES


def examine_program(terms: Examinee, table: Table, materials: Materials) -> None:
    command = terms.sitter
    assert isinstance(command, Command)
    assert isinstance(table, Session)
    assert materials.workspace
    candidate = _Candidate(table, Exam(terms, table.state.terms.budget_actions), command, materials)
    with materials.workspace.reader() as log:
        records, lines = LedgerRecords(log, materials.workspace.library()), None
        for position, _, receipt in records.of_run(records.registry.runs[table.state.id]):
            candidate.exam.apply(receipt)
            if isinstance(receipt, Testimony):
                lines = read_lines(records.text(position, receipt.text))
            elif isinstance(receipt, Interview):
                candidate.printed.clear()
            elif isinstance(receipt, Output):
                candidate.printed.append(unsalted(log.blob(position, receipt.text)))
        conduct(candidate, records, table.games[0], lines)

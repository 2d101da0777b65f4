"""Arguing with a verdict: challenge a step, ask for an autopsy, patch the claim."""

import contextlib
import re
from collections.abc import Callable
from typing import Any

import msgspec

from harness.expr.exact import Incomputable
from harness.expr.spelling import spell
from harness.refute import autopsy, patches, plain, prompts
from harness.refute.evidence import Stuck
from harness.refute.falsifier import Falsifier, conjecture
from harness.refute.formal import Formal, Problem, show_point
from harness.refute.goals import Point, negation
from harness.refute.inputs import MAX_TEXT, Asked, field
from harness.refute.notation import symbols
from harness.refute.receipts import BoardNote, Note
from harness.refute.views import Board
from ledger.errors import BadInput, CannotCheck, Refused
from ledger.receipts import Blob


class Blackboard(Falsifier):
    """Each method takes a board's id, or `last`, and returns the board as it then stands."""

    def challenge(self, name: str, step: int, objection: str) -> Board:
        """An objection that is a condition, such as `a = b`, goes to the solvers. Other words need an LLM."""
        board, formal, point = self._open(name)
        objection = " ".join(objection.encode(errors="replace").decode().split())
        if not 1 <= step <= len(board.steps):
            raise BadInput(f"There is no step {step}. The board has steps 1 to {len(board.steps)}.")
        if not 0 < len(objection) <= MAX_TEXT:
            raise BadInput(f"Say what is wrong with step {step}, in at most {MAX_TEXT} characters.")
        try:
            case = _condition(re.sub(r"(?i)^(what if|what about|suppose|take|if) ", "", objection), formal)
        except BadInput:
            case = ""
        if case:
            note = self._try_case(formal, case)
        elif self.adviser:
            note = self._advice("challenge", prompts.CHALLENGE, board, {"step": step, "objection": objection})
        else:
            note = Note(
                kind="challenge", answer="Only an LLM can answer words. Name a case, such as x = 0, to test it."
            )
        self._note(board, msgspec.structs.replace(note, step=step, objection=objection))
        if note.concedes and note.assumption and point is not None:
            with contextlib.suppress(Refused, CannotCheck):  # `patch` says why, if it is asked.
                self.patch(board.id, note.assumption)
        return self.records.board(board.id)

    def _try_case(self, formal: Formal, case: str) -> Note:
        narrowed = formal.assuming(case)
        result = self.check(Asked(formal=narrowed))
        answer = f"Where {case}, the claim is {result.headline} (board {result.board}). {result.detail}"
        if result.verdict == "refuted":
            ruled_out = spell(negation(Problem.of(narrowed).assumptions[-1]))
            return Note(kind="challenge", answer=answer, concedes=True, assumption=ruled_out)
        return Note(
            kind="challenge", answer=answer, concedes=False if result.verdict in ("proved", "vacuous") else None
        )

    def autopsy(self, name: str) -> Board:
        board, formal, point = self._open(name)
        if not point:
            raise Refused(f"An autopsy needs a counterexample, and board {board.id} has none.")

        def vet(note: Note) -> None:
            if not 0 <= note.step <= len(board.steps):
                raise BadInput(f"Give a step from 0 to {len(board.steps)}.")
            if note.assumption and (fault := patches.objection(formal, point, note.assumption, self.effort)):
                raise BadInput(f"That assumption is no repair. {fault}")

        note = None
        if self.adviser:
            with contextlib.suppress(CannotCheck):  # The solvers' own diagnosis stands in, under no model's name.
                note = self._advice("autopsy", prompts.AUTOPSY, board, {}, vet)
        self._note(board, note or self._diagnosis(board, formal, point))
        return self.records.board(board.id)

    def _diagnosis(self, board: Board, formal: Formal, point: Point) -> Note:
        def diagnose() -> tuple[str, str]:
            with contextlib.suppress(Incomputable):
                return autopsy.diagnose(formal, point, self.effort)
            return "", ""

        found = self.effort.apart(diagnose, 1)
        text, assumption = ("", "") if isinstance(found, Stuck) else found
        if not assumption:
            return Note(kind="autopsy", answer="No simple assumption repairs it. The claim itself is at fault.")
        step = next((step.number for step in board.steps if step.text == text), 0)
        answer = f"It fails at {show_point(point)}. Assuming {assumption} rules that point out."
        return Note(kind="autopsy", step=step, answer=answer, assumption=assumption)

    def patch(self, name: str, assumption: str = "") -> Board:
        """Add an assumption, by default the last that was suggested. Returns the new claim's board."""
        board, formal, point = self._open(name)
        if point is None:
            raise Refused(f"Only a refuted claim can be patched, and board {board.id} is {board.result.verdict}.")
        if not (assumption := _condition(assumption, formal) if assumption.strip() else board.suggestion):
            raise BadInput("Give the assumption to add, or ask for an autopsy first.")
        if fault := patches.objection(formal, point, assumption, self.effort):
            raise Refused(f"{assumption} is no patch. {fault}")
        parent = self.records.find(board.id)
        own = self.records.read(parent, parent.receipt.steps, tuple[str, ...])
        steps = (f"Assume {assumption}.", *own) if own else ()
        patched = conjecture(formal.assuming(assumption), "", steps, by="patch", parent=parent.receipt.board)
        self.settle([patched], [""])
        return self.records.board(patched.board)

    def cite(self, name: str) -> Board:
        """Sources as an LLM recalls them. Nothing checks that they exist."""
        board, _, _ = self._open(name)
        self._note(board, self._advice("citations", prompts.CITE, board, {}))
        return self.records.board(board.id)

    def _open(self, name: str) -> tuple[Board, Formal, Point | None]:
        board = self.records.board(name)
        formal = self.records.find(board.id).receipt.formal
        return board, self.records.formal(formal), self.records.decision(formal).counterexample

    def _note(self, board: Board, note: Note) -> None:
        self.records.write(
            [BoardNote(board=self.records.find(board.id).receipt.board, note=Blob(msgspec.json.encode(note)))]
        )

    def _advice(
        self,
        kind: Any,
        prompt: str,
        board: Board,
        more: dict[str, object],
        vet: Callable[[Note], None] = lambda _: None,
    ) -> Note:
        result = board.result
        steps = {str(step.number): step.text for step in board.steps}
        about = {"claim": result.english, "formal": result.formal, "steps": steps, "verdict": result.detail}

        def read(reply: str) -> Note:
            table = prompts.object_in(reply)
            if kind == "citations":
                return Note(kind=kind, citations=tuple(field(table, "citations", list[str], [])[:3]))
            answer, assumption, concedes = field(table, "answer", str), field(table, "assumption", str, ""), None
            if not answer or (kind == "challenge" and (concedes := field(table, "concedes", bool)) is None):
                raise BadInput("Give every key of the example.")
            if assumption := assumption * (concedes is not False):
                assert result.formal
                Problem.of(result.formal.assuming(assumption))
            step = field(table, "step", int, 0)
            vet(
                note := Note(
                    kind=kind, step=step, answer=answer, concedes=concedes, assumption=" ".join(assumption.split())
                )
            )
            return note

        advice = self.adviser.ask(prompt, msgspec.json.encode(about | more).decode(), read)
        return msgspec.structs.replace(advice.value, by=advice.model)


def _condition(text: str, formal: Formal) -> str:
    (condition,) = plain.conditions([symbols(text)], set(formal.vars))
    Problem.of(formal.assuming(condition))
    return condition

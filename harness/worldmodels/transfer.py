"""`model transfer`: does a model's impossibility proof hold for the game?"""

from collections.abc import Iterator

import msgspec
import numpy as np

from harness.games.moves import Move
from harness.progress import Progress, silent
from harness.proofs.graph import UNREACHED
from harness.runs.workspace import Workspace
from harness.text import counted
from harness.worldmodels.folder import Model
from harness.worldmodels.receipts import TransferReceipt, Translation
from harness.worldmodels.results import Report, arena_for, concluded, desk, yes
from harness.worldmodels.trial import Breach, Disagreement, Trial
from ledger.errors import BadInput


class TransferReport(Report, kw_only=True):
    sealed: str
    proof_valid: bool | None
    proof_code: str
    proof_of_table: bool
    """The theorem is about the table of the model's worlds, and not about the text of Model.lean."""
    lean_agrees: bool | None
    bound: int | None
    """The least cap that wins, as the model's proof has it. None if it says that no cap does."""
    engine_bound: int | None
    bound_correct: bool
    sufficient_cover: bool
    transfers: bool
    kernel_code: str
    """The kernel's answer on the certificate and the engine's table."""
    translation: Translation
    states: int
    """Within the cap."""
    completed: int
    compared_frames: bool
    compared_beyond_cap: bool
    depends_on: list[str]
    missed_route: list[Move] | None
    disagreement: Disagreement | None
    breach: Breach | None

    def lines(self) -> Iterator[str]:
        bounds = ["none wins" if bound is None else str(bound) for bound in (self.bound, self.engine_bound)]
        about = ", of the table of its worlds" * self.proof_of_table
        yield f"Proof valid: {yes(self.proof_valid)}{about}. Lean agrees with Python: {yes(self.lean_agrees)}."
        yield (
            f"Bound correct: {yes(self.bound_correct)}. "
            f"Least cap in the model: {bounds[0]}; in the engine: {bounds[1]}."
        )
        if self.translation != Translation():
            yield f"That is with the stated scale {self.translation.scale} and offset {self.translation.offset}."
        yield f"Sufficient cover: {yes(self.sufficient_cover)}."
        yield f"Transfers: {yes(self.transfers)}, over {counted(self.states, 'state')} ({self.completed:,} completed)."
        how = "frames, prices and states" if self.compared_frames else "prices and states"
        yield f"Compared {how} within the cap{', and prices and states at any cap' * self.compared_beyond_cap}."
        if self.depends_on:
            yield f"The proof depends on: {', '.join(self.depends_on)}."
        if self.missed_route:
            yield f"The model misses this win at cap {self.engine_bound}: {', '.join(self.missed_route)}"
        if breach := self.breach:
            said = "rules out" if breach.allowed is None else f"allows only with {breach.allowed} used"
            yield f"This play has used {breach.used} in a state that the certificate {said}: {', '.join(breach.play)}"
        if self.disagreement:
            yield f"Model and engine disagree after {self.disagreement}"


def judge_transfer(trial: Trial, progress: Progress = silent) -> TransferReport:
    arena, steps = trial.arena, ("bound", "disagreement", "kernel", "lean_differs", "proof")
    for done, step in enumerate(steps):
        progress("steps of the transfer", done, len(steps))
        getattr(trial, step)
    valid = trial.proof.code == "ok" if trial.proof else None
    agrees = None if trial.lean_differs is None else not trial.lean_differs
    disagreement = trial.disagreement or trial.disagreement_beyond
    shortcut = None if trial.breach else trial.shortcut
    findings = {
        "The kernel has accepted no proof about the model, which needs Model.lean.": valid,
        "Lean and Python are not seen to be one model.": agrees,
        f"The certificate is wrong about the model itself: {trial.certificate[0]}.": not trial.certificate[0],
        "The model's bound is not the engine's.": trial.bound_correct,
        "The proof is not of the sealed cap, or says nothing of an opening.": trial.applies,
        "The certificate does not hold on the engine's transitions.": trial.kernel.code == "ok",
        f"The last move of this play costs less than the certificate needs: {', '.join(shortcut or ())}": not shortcut,
        "The model does not reproduce each win at the least cap.": trial.sufficient_cover,
        "The model and the engine disagree.": not disagreement,
    }
    return TransferReport(
        **concluded(findings),
        lean_says=trial.proof.reason if trial.proof else "",
        sealed=arena.sealed.id,
        proof_valid=valid,
        proof_code=trial.proof.code if trial.proof else "",
        proof_of_table=bool(trial.tabled),
        lean_agrees=agrees,
        bound=trial.bound,
        engine_bound=arena.bound,
        bound_correct=trial.bound_correct,
        sufficient_cover=trial.sufficient_cover,
        transfers=trial.transfers,
        kernel_code=trial.kernel.code,
        translation=trial.translation,
        states=int(np.count_nonzero(arena.least < UNREACHED)),
        completed=trial.completed,
        compared_frames=arena.framed is not None,
        compared_beyond_cap=not trial.disagreement and arena.uncapped is not None,
        depends_on=trial.depends_on,
        missed_route=arena.sealed.route if trial.missed_win else None,
        disagreement=disagreement,
        breach=trial.breach,
    )


def transfer(
    workspace: Workspace, model: Model, sealed: str, *, scale: int = 1, offset: int = 0, progress: Progress = silent
) -> TransferReport:
    try:
        translation = msgspec.convert({"scale": scale, "offset": offset}, Translation)
    except msgspec.ValidationError as error:
        raise BadInput(f"That is no translation of costs: {error}.") from error
    with desk(workspace) as at:
        level, base = at.sealed(sealed)
        running = at.frozen(model)
        report = judge_transfer(Trial(running, arena_for(running, level, base), at.prover, translation), progress)
        at.log.append(TransferReceipt(model=model.id, sealed=level.id, translation=translation, **report.recorded()))
    return report

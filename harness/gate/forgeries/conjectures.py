"""Forged verdicts, certificates, translations and patches of the falsifier."""

from collections.abc import Callable
from typing import Any

import msgspec

from harness.gate.fixture import Fixture, Stage
from harness.gate.forge import Forge, Row
from harness.gate.forgeries.spending import MODEL
from harness.llm.scripted import ScriptedModel
from harness.refute.adviser import Chain
from harness.refute.blackboard import Blackboard
from harness.refute.cases import Effort
from harness.refute.receipts import Math

_SQUARE = "for all integers a and b from 0 to 3, (a - b)^2 > 0"
_BOUNDED = "for every integer n >= 1, is_prime(n) or binomial(n, 2) != 7"
_CIRCLE = "for all integers x and y from -4 to 4, x^2 + y^2 != 7"


def _argued(stage: Stage) -> None:
    """A refuted claim with an autopsy and a patch, and a claim that is proved in cases."""
    with stage.workspace.writer() as log:
        blackboard = Blackboard(log, Effort(work=1), lean=False)
        blackboard.check(_SQUARE)
        blackboard.patch(blackboard.autopsy("last").id)
        Blackboard(log, Effort(work=1, splits=4), lean=False).check(_CIRCLE)


def _bounded(stage: Stage) -> None:
    with stage.workspace.writer() as log:
        Blackboard(log, Effort(work=1), lean=False).check(_BOUNDED)


def _translated(stage: Stage) -> None:
    replies = [f'{{"vars": {{"n": {{"sort": "int"}}}}, "claim": "n * n {sign} 0"}}' for sign in (">", ">=")]
    with ScriptedModel(replies) as model, stage.workspace.writer() as log:
        chain = Chain([MODEL], 10**9, upstreams={"anthropic": model.upstream})
        blackboard = Blackboard(log, chain=chain, lean=False)
        blackboard.check("Every square is positive.")
        blackboard.check("No square is negative.")


def _in_lean(stage: Stage) -> None:
    with stage.workspace.writer() as log:
        blackboard = Blackboard(log, lean=True)
        blackboard.check("for all integers x and y, 6x + 9y != 20")
        blackboard.check("for every integer n, n + 1 > n")


_UNSEEN = ("ruling.work", "board_note.note", "drop ruling", "drop board_note", "repeat board_note")
ARGUED = Fixture("falsify", _argued, unseen=_UNSEEN)
BOUNDED = Fixture("falsify-bounded", _bounded)
TRANSLATED = Fixture("falsify-llm", _translated, slow=True)
IN_LEAN = Fixture("falsify-lean", _in_lean, slow=True, unseen=("drop kernel_check",))


def _edit_formal(forge: Forge, stated: Row, **changes: object) -> None:
    ruling = forge.one("ruling", formal=stated["formal"])
    forge.edit_json(stated, "formal", lambda formal: formal.update(changes))
    ruling["formal"] = stated["formal"]


def _edit_cases(forge: Forge, edit: Callable[[Any], object]) -> None:
    forge.edit_json(forge.find("ruling")[-1], "evidence", lambda evidence: edit(evidence["proof"]))


def _relabel(forge: Forge, edit: Callable[[Any], object]) -> None:
    ruling = forge.one("ruling", verdict="holds_in_bounds")
    ruling["verdict"] = "proved"
    forge.edit_json(ruling, "evidence", lambda evidence: (evidence.update(verdict="proved"), edit(evidence)))


def _swap_formals(first: Row, second: Row) -> None:
    first["formal"], second["formal"] = second["formal"], first["formal"]


@ARGUED.forgery(Math.COUNTEREXAMPLE)
def false_counterexample(forge: Forge) -> None:
    """The counterexample is moved to a point at which the claim is true."""
    forge.edit_json(forge.one("ruling"), "evidence", lambda evidence: evidence["counterexample"].update(a="1"))


@ARGUED.forgery(Math.COUNTEREXAMPLE)
def counterexample_out_of_bounds(forge: Forge) -> None:
    """The counterexample breaks the formula, but at a point that the claim is not about."""
    forge.edit_json(forge.one("ruling"), "evidence", lambda evidence: evidence["counterexample"].update(a="9", b="9"))


@ARGUED.forgery(Math.COVER)
def dropped_case(forge: Forge) -> None:
    """One case of the split is left out of the certificate."""
    _edit_cases(forge, lambda proof: proof["cases"].pop())


@ARGUED.forgery(Math.SYMMETRY)
def invented_symmetry(forge: Forge) -> None:
    """Mirror images stay left out, though a new assumption tells x from -x."""
    stated = forge.find("conjecture")[-1]
    stated["by"] = "given"
    formal = {"vars": msgspec.json.decode(forge.blobs[stated["formal"]])["vars"], "assume": ["x < 1"]}
    ruling = forge.one("ruling", formal=stated["formal"])
    stated["formal"] = ruling["formal"] = forge.store(msgspec.json.encode(formal | {"claim": "x**2 + y**2 != 7"}))


@ARGUED.forgery(Math.NO_POINT)
def certificate_of_another_claim(forge: Forge) -> None:
    """A false claim takes over the cases that prove a true one."""
    stated = forge.find("conjecture")[-1]
    stated["by"] = "given"
    _edit_formal(forge, stated, claim="x**2 + y**2 != 13")


@ARGUED.forgery(Math.EXAMPLE)
def example_outside_the_assumptions(forge: Forge) -> None:
    """The point that shows a proved claim not to be vacuous does not meet its assumptions."""
    forge.edit_json(forge.find("ruling")[1], "evidence", lambda evidence: evidence["example"].update(a="0", b="0"))


@ARGUED.forgery(Math.TRANSLATION)
def swapped_translation(forge: Forge) -> None:
    """A false claim's text is put over the formal claim and the proof of a true one."""
    forge.find("conjecture")[-1]["text"] = forge.one("conjecture")["text"]


@ARGUED.forgery(Math.PATCH)
def patch_that_restates_the_claim(forge: Forge) -> None:
    """The claim is repaired by assuming it, multiplied out."""
    _edit_formal(forge, forge.one("conjecture", by="patch"), assume=["a*a + b*b > 2*a*b"])


@ARGUED.forgery(Math.BOARD)
def verdict_written_twice(forge: Forge) -> None:
    """A refuted claim gets a second ruling, which calls it unknown."""
    evidence = forge.store(b'{"verdict":"unknown","reason":"timeout","detail":"It took too long."}')
    forge.repeat(forge.one("ruling"), verdict="unknown", evidence=evidence)


@ARGUED.forgery(Math.FORM)
def claim_spelled_another_way(forge: Forge) -> None:
    """A space in a formal claim's JSON would give it a second name, and so a second verdict."""
    stated, ruling = forge.find("conjecture")[-1], forge.find("ruling")[-1]
    stated["formal"] = ruling["formal"] = forge.store(b" " + forge.blobs[stated["formal"]])


@BOUNDED.forgery(Math.SCOPE)
def bounded_relabelled_proved(forge: Forge) -> None:
    """holds_in_bounds becomes proved."""
    _relabel(forge, lambda evidence: None)


@BOUNDED.forgery(Math.COVER)
def bounded_relabelled_proved_without_bounds(forge: Forge) -> None:
    """holds_in_bounds becomes proved, and its bounds are removed too."""
    _relabel(forge, lambda evidence: evidence.pop("bounds"))


@TRANSLATED.forgery(Math.TRANSLATION)
def swapped_llm_translation(forge: Forge) -> None:
    """Two texts exchange their formal claims, and so their verdicts."""
    _swap_formals(*forge.find("conjecture"))
    first, second = forge.find("ruling")
    forge.remove(first)
    forge.insert_after(second, first)


@TRANSLATED.forgery(Math.TRANSLATION)
def reply_to_another_text(forge: Forge) -> None:
    """A false claim's text is put over the reply, the formal claim and the proof of a true one."""
    forge.find("conjecture")[1]["text"] = forge.one("conjecture")["text"]


@IN_LEAN.forgery(Math.KERNEL)
def theorem_of_another_claim(forge: Forge) -> None:
    """A verdict cites the Lean proof of a different claim."""
    forge.find("kernel_check")[1]["proof"] = forge.one("kernel_check")["proof"]

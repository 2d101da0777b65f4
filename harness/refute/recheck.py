"""What an audit does for each of the falsifier's receipts. Each runs in a worker that can be killed."""

import msgspec

from harness.expr.exact import Incomputable, Meter
from harness.llm.transcript import Transcript
from harness.refute import checker, kernel, patches, plain, prompts
from harness.refute.boxes import show_box
from harness.refute.cases import Effort
from harness.refute.evidence import Decision
from harness.refute.formal import Formal, show_point
from harness.refute.receipts import Conjecture, Math, Note, Ruling, Stored, parse
from harness.runs.receipts import unsalted
from ledger.errors import BadInput, Failure

_DESCRIBED_BYTES = 1 << 18


def conjecture(
    stated: Stored[Conjecture], transcript: Transcript | None, parent: Stored[Ruling] | None, seconds: float
) -> str:
    receipt = stated.receipt
    formal, steps = stated.parse(receipt.formal, Formal), stated.parse(receipt.steps, tuple[str, ...])
    text = stated.shelf.read(receipt.text).decode(errors="replace")
    if parent:
        _check_patch(formal, text, parent, seconds)
        return f"It adds one assumption, which excludes the counterexample, can be met and is not the claim: {formal}"
    if receipt.by == "given":
        return f"The operator gave the formal claim: {formal}"
    try:
        found = _from_reply(receipt, text, transcript) if receipt.said else (plain.translate(text), steps)
    except BadInput as error:
        Math.TRANSLATION.fail(f"Its text has no such translation. {error}")
    if found != (formal, steps):
        Math.TRANSLATION.fail(f"{text!r:.200} was translated as {found[0]!s:.200}, but it records {formal!s:.200}.")
    return f"{text!r} was translated as: {formal}"


def _from_reply(receipt: Conjecture, text: str, transcript: Transcript | None) -> tuple[Formal, tuple[str, ...]]:
    from harness.llm.client import message_of, text_of

    exchange = transcript.exchange(receipt.said.attempt) if transcript and receipt.said else None
    if not exchange or exchange.reply.outcome != "answered":
        raise BadInput("The reply that it cites is not on record.")
    try:
        asked = msgspec.json.decode(exchange.request)["messages"][0]
    except (ValueError, LookupError, TypeError, RecursionError):
        asked = None
    if asked != {"role": "user", "content": text}:
        raise BadInput("The reply that it cites answers another text.")
    if isinstance(found := prompts.read_translation(text_of(message_of(exchange.reply))), BadInput):
        raise found
    return found


def _check_patch(formal: Formal, text: str, parent: Stored[Ruling], seconds: float) -> None:
    original = parent.parse(parent.receipt.formal, Formal)
    point = parent.parse(parent.receipt.evidence, Decision).counterexample or {}
    if text or not formal.assume or original.assuming(formal.assume[-1]) != formal:
        Math.PATCH.fail("It is not the claim that it patches with one more assumption.")
    if fault := patches.objection(original, point, formal.assume[-1], Effort(seconds=seconds).scaled(4)):
        Math.PATCH.fail(f"{formal.assume[-1]} is no patch. {fault}")


def ruling(ruled: Stored[Ruling], seconds: float) -> str:
    receipt = ruled.receipt
    formal, decision = ruled.parse(receipt.formal, Formal), ruled.parse(receipt.evidence, Decision)
    if decision.verdict != receipt.verdict:
        Math.SCOPE.fail(f"It says {receipt.verdict}, but its evidence is for {decision.verdict}.")
    return checker.check(formal, decision, Effort(receipt.work, seconds))


def describe(ruled: Stored[Ruling], allowance: Meter) -> tuple[str, tuple[str, ...]]:
    """The verdict with its whole scope, and what it rests on. It runs in the auditor, and pays for each byte read."""
    receipt = ruled.receipt
    try:
        allowance.charge(0)
        formal, evidence = ruled.shelf.read(receipt.formal), ruled.shelf.read(receipt.evidence)
        allowance.charge(len(formal) + len(evidence))
        if len(formal) + len(evidence) <= _DESCRIBED_BYTES:
            decision = parse(evidence, Decision)
            where = f" at {show_point(decision.counterexample)}" if decision.counterexample else ""
            where += f" ({show_box(decision.bounds)})" if decision.bounds else ""
            return f'"{parse(formal, Formal)}" is {receipt.verdict}{where}.', checker.trusts(decision)
    except (Failure, Incomputable):
        pass  # `ruling` says what is wrong.
    return f"The formal claim {receipt.formal:.17} is {receipt.verdict}.", ("the method that its evidence names",)


def theorem(ruled: Stored[Ruling], spec: dict[str, Stored[str]]) -> str:
    """`spec` has the salted source of each module that defines the statement."""
    receipt = ruled.receipt
    try:
        sources = kernel.sources(ruled.parse(receipt.formal, Formal), ruled.parse(receipt.evidence, Decision))
    except BadInput:
        sources = None
    built = {path: unsalted(source.shelf.read(source.receipt)) for path, source in spec.items()}
    if not sources or built != {kernel.SPEC: sources[0]}:
        Math.KERNEL.fail("The theorem that Lean checked is not the one that this verdict amounts to.")
    return f"Lean's statement is this verdict: {sources[0].decode().strip()}"


def note(noted: Stored[str]) -> str:
    return f"It is a well-formed note of kind {noted.parse(noted.receipt, Note).kind}. Its words are not checked."

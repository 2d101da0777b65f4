"""The audit's check of a synthesis: with the recorded replies, the procedure gives just what is recorded."""

import msgspec

from harness.adequacy.jobs import Code
from harness.adequacy.recheck import Exhibit
from harness.adequacy.synthesis.procedure import Ask, Procedure
from harness.adequacy.synthesis.receipts import Method, Synthesis, SynthesisEnd, Synthesized
from harness.llm.receipts import OverBudget
from harness.llm.transcript import Transcript
from harness.runs.receipts import unsalted
from harness.text import counted
from ledger.packs import Shelf


def request(method: Method, prompt: str) -> dict[str, object]:
    return {"model": method.llm, "max_tokens": method.max_tokens, "messages": [{"role": "user", "content": prompt}]}


def whole(text: str) -> str:
    return text.encode(errors="replace").decode()


class Recorded:
    """Answers from the record, and after that through `onward`."""

    def __init__(self, transcript: Transcript, method: Method, onward: Ask | None = None) -> None:
        self._method, self._onward = method, onward
        self.answered = (x for x in transcript.exchanges() if x.result and x.result.outcome == "answered")

    def __call__(self, prompt: str) -> str:
        from harness.llm.client import message_of, text_of

        if not (exchange := next(self.answered, None)):
            if self._onward:
                return self._onward(prompt)
            raise OverBudget("The record has no more replies.")
        sent = {key: value for key, value in msgspec.json.decode(exchange.request).items() if key != "stream"}
        if sent != request(self._method, prompt):
            Synthesized.REPLAY.fail(f"The request of receipt {exchange.position} is not the one that comes next.")
        return whole(text_of(message_of(exchange.reply)))


def check(
    synthesis: tuple[Synthesis, Shelf], end: tuple[SynthesisEnd, Shelf], test: Exhibit, transcript: Transcript
) -> str:
    terms, rules = synthesis[0], unsalted(synthesis[1].read(synthesis[0].rules)).decode(errors="replace")
    replies = Recorded(transcript, terms.method)
    try:
        code, course = Procedure(test.game()[0], rules, terms.method, terms.terms).follow(replies)
    except OverBudget:
        Synthesized.REPLAY.fail("No recorded reply holds a model.")
    if extra := next(replies.answered, None):
        Synthesized.REPLAY.fail(f"The reply to receipt {extra.position} is left out of its account of the rounds.")
    if Code.of(code).name != test.plan.model:
        Synthesized.REPLAY.fail("The model that was tested is not the last that the LLM wrote.")
    if msgspec.json.encode(course) != end[1].read(end[0].record):
        Synthesized.REPLAY.fail("Its rounds, or its games against the LLM, are not those that the replies give.")
    short = " It was cut short." if course.cut_short else ""
    return f"Each prompt was rebuilt, and the replies give this model in {counted(len(course.rounds), 'round')}.{short}"

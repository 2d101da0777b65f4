"""The fixture `spending`, an account that stands alone, and forgeries of what its calls cost."""

import contextlib

from harness.gate.fixture import Fixture, Stage
from harness.gate.forge import Forge
from harness.llm.meter import Meter
from harness.llm.receipts import OverBudget, Spend
from harness.llm.scripted import Fail, Say, ScriptedModel

MODEL, OTHER_MODEL = "claude-sonnet-4-6", "claude-haiku-4-5"
_ASK = b'{"model": "%s", "max_tokens": 20000, "stream": %s, "messages": [{"role": "user", "content": "Go."}]}'


def _build(stage: Stage) -> None:
    """An answer, an overload and its retry, a cut stream, and a call that the cap stops."""
    dear = Say(usage={"input_tokens": 40, "output_tokens": 20_000, "cache_read_input_tokens": 30})
    with ScriptedModel([dear, Fail(529), dear, Say(fault="cut")]) as model, stage.workspace.writer() as log:
        meter = Meter.open(log, "example", cap_nanousd=10**9, models=[MODEL], upstreams={"anthropic": model.upstream})
        with contextlib.suppress(OverBudget):
            for stream, call in ((b"false", None), (b"false", None), (b"true", 2), (b"true", None), (b"true", None)):
                meter.send("messages", _ASK % (MODEL.encode(), stream), call=call)


ATTESTED = ("llm_attempt.request", "llm_attempt.call", "llm_result.reply", "llm_result.request_id")
_OTHER_HISTORIES = ("drop llm_result", "repeat llm_account", "swap unrelated receipts")
_OWN_TERMS = ("llm_account.owner", "llm_account.cap_nanousd", "llm_account.prices")
SPENDING = Fixture("spending", _build, unseen=(*ATTESTED, *_OWN_TERMS, *_OTHER_HISTORIES))


@SPENDING.forgery(Spend.USAGE)
def lowered_usage(forge: Forge) -> None:
    """Reports fewer output tokens than the recorded reply does."""
    forge.one("llm_result")["usage"]["output"] = 10


@SPENDING.forgery(Spend.USAGE)
def cut_stream_called_declined(forge: Forge) -> None:
    """Calls an attempt of unknown cost one that the provider turned away."""
    forge.one("llm_result", outcome="unknown")["outcome"] = "declined"


@SPENDING.forgery(Spend.COST)
def lowered_cost(forge: Forge) -> None:
    """Keeps the tokens, and halves what they cost."""
    forge.one("llm_result")["nanousd"] //= 2


@SPENDING.forgery(Spend.COST)
def lowered_reservation(forge: Forge) -> None:
    """Reserves less than the worst case, which would let a call slip under the cap."""
    forge.one("llm_attempt")["reserved_nanousd"] = 1


@SPENDING.forgery(Spend.NUMBERING)
def dropped_attempt(forge: Forge) -> None:
    """Removes a paid retry with its result."""
    forge.remove(forge.one("llm_attempt", attempt=3), forge.one("llm_result", attempt=3))


@SPENDING.forgery(Spend.NUMBERING)
def refunded_twice(forge: Forge) -> None:
    """Settles one attempt a second time."""
    forge.repeat(forge.one("llm_result", attempt=2))


@SPENDING.forgery(Spend.MODEL)
def unregistered_model(forge: Forge) -> None:
    """Has calls to another model than the account allows."""
    forge.one("llm_account")["models"] = [OTHER_MODEL]


@SPENDING.forgery(Spend.MODEL)
def relabelled_model(forge: Forge) -> None:
    """Gives one model's answers as another's."""
    forge.one("llm_account")["models"] = [OTHER_MODEL]
    for row in forge.find("llm_attempt"):
        row["model"] = OTHER_MODEL


@SPENDING.forgery(Spend.CAP)
def passed_cap(forge: Forge) -> None:
    """States a cap that the calls went past."""
    forge.one("llm_account")["cap_nanousd"] = 500_000_000


@SPENDING.forgery(Spend.ACCOUNT)
def calls_without_account(forge: Forge) -> None:
    """Adds a call that no account, and so no cap, covers."""
    forge.repeat(forge.one("llm_attempt"), account="0" * 64)


@SPENDING.forgery(Spend.REQUEST)
def hidden_prompt(forge: Forge) -> None:
    """Replaces a request with a copy of one that was never made."""
    forge.edit_salted(forge.find("llm_attempt")[-1], "request", lambda _: b"[[9,0,3]]")

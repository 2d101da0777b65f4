"""The receipts of metered calls, and the reasons for which they are rejected. docs/spending.md explains each field."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from ledger.errors import Check, Refused
from ledger.receipts import BlobName, Count, Digest, Receipt

NANOUSD = 10**9

Api = Literal["messages", "chat"]
Outcome = Literal["answered", "declined", "unsent", "unknown"]
ModelName = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9][A-Za-z0-9_.:/@+-]{0,127}\Z")]
Owner = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9][A-Za-z0-9_.:-]{0,127}\Z")]
Number = Annotated[int, Meta(ge=1, lt=2**53)]
Tokens = Annotated[int, Meta(ge=0, le=10**9)]
REQUEST_ID = r"\A[A-Za-z0-9_.-]{1,128}\Z"


class Spend(Check):
    ACCOUNT = "llm-account"
    NUMBERING = "llm-numbering"
    MODEL = "llm-model"
    CAP = "llm-cap"
    REQUEST = "llm-request"
    USAGE = "llm-usage"
    COST = "llm-cost"


class OverBudget(Refused):
    """The call was not sent, because its worst case would pass a cap."""


class Usage(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Tokens, each counted once, by the rate that they are billed at."""

    input: Tokens = 0
    output: Tokens = 0
    cache_read: Tokens = 0
    cache_write_5m: Tokens = 0
    cache_write_1h: Tokens = 0
    us_only: bool = False

    @property
    def prompt(self) -> int:
        return self.input + self.cache_read + self.cache_write_5m + self.cache_write_1h


class Account(Receipt, tag="llm_account/1", kw_only=True):
    owner: Owner
    cap_nanousd: Count
    models: Annotated[tuple[ModelName, ...], Meta(max_length=256)]
    prices: BlobName
    pool: Digest | None = None
    """An earlier account whose cap binds this one too."""


class Attempt(Receipt, tag="llm_attempt/1", kw_only=True):
    """Durable before the request is sent."""

    account: Digest
    attempt: Number
    call: Number
    """The first attempt of the call that this one belongs to."""
    api: Api
    model: ModelName
    reserved_nanousd: Count
    request: BlobName


class Result(Receipt, tag="llm_result/1", kw_only=True):
    account: Digest
    attempt: Number
    outcome: Outcome
    status: Annotated[int, Meta(ge=0, le=999)]
    request_id: Annotated[str, Meta(pattern=REQUEST_ID)] | None = None
    usage: Usage | None = None
    nanousd: Count
    reply: BlobName


def dollars(nanousd: int) -> str:
    """Exact, with no more digits than that takes."""
    whole, part = divmod(nanousd, NANOUSD)
    return f"${whole}.{f'{part:09}'.rstrip('0'):0<2}"

"""A dated price list in whole numbers, and what tokens cost under it. No I/O but reading the list that ships."""

import datetime
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from harness.llm.receipts import ModelName, Tokens, Usage
from harness.text import decode, suggestion
from ledger.errors import BadInput, Refused

MAX_PRICES_BYTES = 1 << 20

Rate = Annotated[int, Meta(ge=0, le=10**10)]
"""Millionths of a dollar for each million tokens."""


class Rates(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    input: Rate
    output: Rate
    cache_read: Rate | None = None
    cache_write_5m: Rate | None = None
    cache_write_1h: Rate | None = None

    def __post_init__(self) -> None:
        if any(0 < rate < 1000 for rate in (self.input, self.output)):  # The cap would let a million times through.
            raise ValueError("a rate below 1_000 looks like dollars")

    def picodollars(self, usage: Usage) -> int:
        """A cache rate that is not listed is taken at the most that providers ask."""
        return (
            usage.input * self.input
            + usage.output * self.output
            + usage.cache_read * (self.input if self.cache_read is None else self.cache_read)
            + usage.cache_write_5m * (2 * self.input if self.cache_write_5m is None else self.cache_write_5m)
            + usage.cache_write_1h * (2 * self.input if self.cache_write_1h is None else self.cache_write_1h)
        )


class LongPrompt(Rates, frozen=True, kw_only=True):
    above: Tokens


class Price(Rates, frozen=True, kw_only=True):
    provider: Annotated[str, Meta(pattern=r"\A[a-z][a-z0-9_]{0,31}\Z")] = "anthropic"
    also: tuple[ModelName, ...] = ()
    long: LongPrompt | None = None
    us_percent: Annotated[int, Meta(ge=100, le=1000)] = 100
    context: Annotated[int, Meta(ge=1, le=10**8)] = 10_000_000
    image_tokens: Tokens = 50_000
    default_max_tokens: Annotated[int, Meta(ge=1, le=10**7)] = 16_384

    @property
    def lists_cache_writes(self) -> bool:
        return self.cache_write_5m is not None or self.cache_write_1h is not None

    def cost(self, usage: Usage) -> int:
        """In billionths of a dollar, rounded up."""
        return self._nanousd(self.long if self.long and usage.prompt > self.long.above else self, usage)

    def worst(self, prompt: int, output: int, *, caches: bool, us_only: bool) -> int:
        """The most that any usage within these counts can cost."""
        kinds = ("input", "cache_read", *(("cache_write_5m", "cache_write_1h") if caches else ()))
        tiers = [self, self.long] if self.long and prompt > self.long.above else [self]
        usages = [Usage(**{kind: prompt}, output=output, us_only=us_only) for kind in kinds]
        return max(self._nanousd(rates, usage) for rates in tiers for usage in usages)

    def _nanousd(self, rates: Rates, usage: Usage) -> int:
        return -(-rates.picodollars(usage) * (self.us_percent if usage.us_only else 100) // 100_000)


class _File(Struct, forbid_unknown_fields=True):
    date: datetime.date
    models: dict[ModelName, dict[str, object]]


@dataclass(frozen=True)
class Prices:
    source: bytes
    date: datetime.date
    models: dict[str, Price]

    @staticmethod
    def parse(source: bytes, name: object = "The price list") -> "Prices":
        if len(source) > MAX_PRICES_BYTES:
            raise BadInput(f"{name} is larger than {MAX_PRICES_BYTES} bytes.")
        models: dict[str, Price] = {}
        where = ""
        try:
            file = msgspec.convert(tomllib.loads(decode(source, name)), _File)
            for model, table in file.models.items():
                where = f" for {model}"
                price = msgspec.convert(table, Price)
                for spelling in (model, *price.also):
                    if models.setdefault(spelling, price) is not price:
                        raise BadInput(f"{name} prices {spelling} twice.")
        except (ValueError, RecursionError) as error:
            raise BadInput(
                f"{name} is no valid price list{where}: {error}. A rate is a whole number, such as 3_000_000 for "
                '$3 a million tokens, and a name with a dot needs quotes: [models."gpt-4.1"].'
            ) from error
        return Prices(source, file.date, models)

    @staticmethod
    def shipped() -> "Prices":
        return Prices.parse(Path(__file__).with_name("prices.toml").read_bytes())

    def of(self, model: str) -> Price:
        if model not in self.models:
            raise Refused(
                f"The price list of {self.date} has no model {model!r:.140}, so its cost cannot be capped. "
                f"{suggestion(model, self.models)} `proofbook prices` writes a list that you can edit."
            )
        return self.models[model]

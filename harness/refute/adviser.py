"""The chain of LLMs that translate, argue and transcribe. Every call is metered, and none decides a verdict."""

import base64
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from harness.llm.prices import Prices
from harness.llm.upstream import Upstream, is_loopback
from harness.refute import prompts
from harness.refute.receipts import Said
from ledger.errors import BadInput, CannotCheck, Failure
from ledger.writer import Ledger

if TYPE_CHECKING:
    from harness.llm.meter import Meter

DEFAULT_MODEL = "claude-sonnet-4-6"
MAX_PICTURE_BYTES = 3_750_000
HOW_TO_ALLOW = "Allow an LLM with --usd 0.25 and ANTHROPIC_API_KEY, or set LOCAL_BASE_URL to a server on this machine."
_TOKENS, _TRIES = 1500, 3
_PICTURES = {b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg", b"GIF8": "image/gif", b"RIFF": "image/webp"}

T = TypeVar("T")


@dataclass(frozen=True)
class Advice(Generic[T]):
    value: T
    model: str
    said: Said


@dataclass(frozen=True)
class Chain:
    """The models in the order in which they are tried, and the cap that they share."""

    models: Sequence[str] = ()
    cap_nanousd: int = 0
    prices: Prices | None = None
    upstreams: Mapping[str, Upstream] = field(default_factory=dict)
    """By provider, where they are not those of the environment."""

    @staticmethod
    def usual(models: Sequence[str] = (), cap_nanousd: int = 0, prices: Prices | None = None) -> "Chain":
        """Unless models are named: Anthropic's if money is allowed, then a server on this machine, which is free."""
        url = os.environ.get("LOCAL_BASE_URL", "").strip()
        if models or not (url or cap_nanousd):
            return Chain(models, cap_nanousd, prices)
        prices, chain = prices or Prices.shipped(), [DEFAULT_MODEL] * bool(cap_nanousd)
        if url and is_loopback(url, "LOCAL_BASE_URL"):
            chain.append(name := os.environ.get("LOCAL_MODEL", "").strip() or "local")
            if not re.fullmatch(r"[\w.:/@+-]+", name, re.ASCII):
                raise BadInput("LOCAL_MODEL is not the name of a model.")
            if name not in prices.models:
                free = f'\n[models."{name}"]\nprovider = "local"\ninput = 0\noutput = 0\n'
                prices = Prices.parse(prices.source + free.encode())
        return Chain(chain, cap_nanousd, prices)


class Adviser:
    def __init__(self, log: Ledger, chain: Chain) -> None:
        self._log, self._chain = log, chain
        self._meter: Meter | None = None

    def __bool__(self) -> bool:
        return bool(self._chain.models)

    @property
    def nanousd(self) -> int:
        return self._meter.balance.nanousd if self._meter else 0

    def _opened(self) -> "Meter":
        """On first need, for the models whose provider is set up."""
        from harness.llm.meter import Meter

        if not self._meter:
            prices, ready, faults = self._chain.prices or Prices.shipped(), [], []
            for model in self._chain.models:
                try:
                    if (provider := prices.of(model).provider) not in self._chain.upstreams:
                        Upstream.from_environment(provider)
                    ready.append(model)
                except CannotCheck as failure:
                    faults.append(str(failure))
            if not ready:
                raise CannotCheck(" ".join(faults) or f"This needs an LLM. {HOW_TO_ALLOW}")
            self._meter = Meter.open(
                self._log,
                "falsify",
                cap_nanousd=self._chain.cap_nanousd,
                models=ready,
                prices=prices,
                upstreams=self._chain.upstreams,
            )
        return self._meter

    def ask(self, system: str, content: str | list[dict[str, Any]], read: Callable[[str], T]) -> Advice[T]:
        """`read` raises `BadInput` to have the model try again. Raises `CannotCheck` if no reply is usable."""
        meter, faults = self._opened(), []
        if isinstance(content, str) and meter.redact(content.encode()) != content.encode():
            raise BadInput("The text holds a key or another secret, so it is not sent.")
        from harness.llm.client import Client, text_of

        for model in meter.terms.models:
            try:
                answer = Client(meter, retries=2).ask(
                    lambda message: read(text_of(message)),
                    tries=_TRIES,
                    model=model,
                    max_tokens=_TOKENS,
                    system=system,
                    messages=[{"role": "user", "content": content}],
                )
                return Advice(answer.value, model, Said(answer.account, answer.attempt))
            except Failure as failure:
                faults.append(f"{model}: {failure}")
        raise CannotCheck(f"No model gave a usable reply. {' '.join(faults)}")

    def transcribe(self, picture: bytes) -> str:
        """Only text comes back. Nothing is checked until a person has confirmed it."""
        kind = next((kind for start, kind in _PICTURES.items() if picture.startswith(start)), None)
        if not kind or len(picture) > MAX_PICTURE_BYTES:
            raise BadInput(f"A picture must be a PNG, JPEG, GIF or WebP file of at most {MAX_PICTURE_BYTES:,} bytes.")
        source = {"type": "base64", "media_type": kind, "data": base64.b64encode(picture).decode()}

        def read(reply: str) -> str:
            if not reply.strip():
                raise BadInput("Answer with the claim as one line.")
            return " ".join(reply.split())

        return self.ask(prompts.TRANSCRIBE, [{"type": "image", "source": source}], read).value

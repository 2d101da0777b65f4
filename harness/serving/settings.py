"""The keys of an agent that plays through the server, whoever starts it."""

from typing import Annotated, ClassVar

from msgspec import Meta

from harness.runs.agent import Agent


class Served(Agent, frozen=True, kw_only=True):
    brings_its_own: ClassVar[bool] = True

    opaque: bool = False
    seconds: Annotated[int, Meta(ge=1, le=10**8)] = 86_400
    """For each launch."""

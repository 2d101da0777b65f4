"""What a search or a seal found, as the ledger holds it."""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from harness.games.banks import RecordedMove
from harness.games.host.client import shared_host
from harness.games.identity import GameId
from harness.games.sealed import AttributePath, Engine, Recipe, Setting, Small
from harness.search.actions import describe_actions
from harness.search.recipes import helps_for
from harness.search.terms import FIRST_CLICK, Costs, Method
from harness.text import counted
from ledger.errors import Check
from ledger.receipts import BlobName, Count, Digest, Receipt

_PIECE_BYTES = 32 << 20

MoveSet = Annotated[str, Meta(pattern=r"\A[1-9a-f][0-9a-f]{0,1025}\Z")]
"""In hexadecimal."""


class Found(Check):
    FORMAT = "search-format"
    SCOPE = "search-scope"
    COUNT = "state-count"
    BOUND = "search-bound"
    EDGE = "search-edge"
    ROUTE = "search-route"
    ARRIVALS = "search-arrivals"


class Part(Struct, frozen=True, forbid_unknown_fields=True):
    """One graph. A seal has one for each way of entering the level, and for each cap if the cap had to be fixed."""

    setting: Setting
    method: Method
    pieces: Annotated[int, Meta(ge=1)]
    sha256: Digest


class Answer(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    moves: MoveSet
    costs: Costs
    resets: bool
    counter: AttributePath
    parts: Annotated[tuple[Part, ...], Meta(min_length=1)]
    """The route is played in the first."""
    every_arrival: bool
    """The parts enter the level in every way that the earlier levels allow."""
    cleared: Small | None
    """No play wins within this cap. None: no play wins at all."""
    route: tuple[RecordedMove, ...]
    """If there is one, it wins at `cleared + 1`."""

    @property
    def least(self) -> int | None:
        return self.cleared + 1 if self.route and self.cleared is not None else None

    @property
    def action_set(self) -> int:
        return int(self.moves, 16)

    @property
    def scope(self) -> str:
        resets = "RESET included" if self.resets else "without RESET"
        return f"{self.parts[0].setting}, with {describe_actions(self.action_set)}, {resets}"

    @property
    def trusts(self) -> tuple[str, ...]:
        trusted = ["the engine"]
        if any(part.method != "replay" for part in self.parts):
            trusted.append("snapshots: states that are equal in all that the game can reach are merged")
        if any(part.method == "fast" for part in self.parts):
            trusted.append("drawing is skipped where the source shows that it changes nothing")
            trusted.append("a move is not made again in a state that differs only in what the move did not read")
        if self.action_set >> FIRST_CLICK:
            trusted.append("clicks that the game does not tell apart are tried once")
        if self.costs == "counter":
            trusted.append("a lower counter is never worse, as shown by running the counter and the cap as symbols")
        return tuple(trusted)


class Search(Receipt, tag="search/1", kw_only=True):
    game: GameId
    answer: BlobName
    graphs: Annotated[tuple[BlobName, ...], Meta(min_length=1, max_length=500)]
    states: Count
    engine: Engine
    rule: Digest | None = None
    """The stop rule that governed it."""


def engine() -> str:
    versions = shared_host().versions
    return "/".join([versions["arcengine"], versions["numpy"].partition(".")[0], versions["python"].rpartition(".")[0]])


def read_answer(data: bytes) -> Answer:
    try:
        return msgspec.json.decode(data, type=Answer)
    except (ValueError, RecursionError) as error:
        Found.FORMAT.fail(f"Its answer cannot be read: {error}.")


def search_statement(game: str, answer: Answer, states: int) -> str:
    if answer.route:
        result = f"the fewest actions that win are {answer.least}"
    elif answer.cleared is None:
        result = "no play wins"
    else:
        result = f"undecided after {counted(states, 'state')}; no win has {answer.cleared} actions or fewer"
    return f"In {game} {answer.scope}: {result}."


def seal_claim_id(sealed: str) -> str:
    return f"seal:{sealed}"


def salted_answer(salt: str, answer: Answer) -> bytes:
    return salt.encode() + b"\n" + msgspec.json.encode(answer)


def caps_to_store(least: int) -> range:
    """Where each cap is searched by itself, those that must be seen to lose."""
    return range(min(1, least - 1), least)


def seal_trusts(recipe: Recipe, answer: Answer) -> tuple[str, ...]:
    gauge = answer.costs == "counter" and helps_for(recipe.base, answer.counter).gauge
    return *answer.trusts, *[f"the game's method {gauge} only paints its gauge"] * bool(gauge)


def seal_statement(recipe: Recipe, answer: Answer) -> str:
    setting = recipe.setting
    budget = (
        f"cap on {answer.counter}" if answer.costs == "counter" else "cap" if setting.cap_path else "limit on actions"
    )
    budget += f" (set in {setting.cap_path}{', from 1 up' * (answer.costs == 'fixed')})" * bool(setting.cap_path)
    result = f"the least {budget} that wins is {answer.least}" if answer.route else f"no {budget} lets a play win"
    openings = "RESET or an earlier level" if answer.every_arrival and setting.level > 1 else "RESET"
    return f"In {recipe.base.id} {answer.scope}: {result}, from every opening that {openings} can leave."

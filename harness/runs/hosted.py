"""Plays on a hosted ARC-AGI-3 service in place of the local engine.

A card that has closed for idleness, or a move whose fate is unknown, cannot be mended. So a new card is opened, and the
recorded moves are made again on it, each held against its recorded reply. The last card then has exactly the run.
"""

import contextlib
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from harness.games.fetch import service_url
from harness.games.identity import Baselines, Game, GameId, Identity, means
from harness.games.moves import RESET, Move, move_parts
from harness.games.verdict import Effect, Levels, Mode, Reply, State, Step, View, classify, view_of
from harness.llm.secrecy import Redactor, salted
from harness.llm.upstream import is_loopback
from harness.runs.receipts import HostedCard, Registration
from harness.text import suggestion
from ledger.errors import BadInput, CannotCheck, Refused

T = TypeVar("T")

_NO_SOURCE = sha256(b"").hexdigest()
_TRIES, _WAITS, _MAX_WAIT_SECONDS = 3, 12, 60
_SECONDS_A_REQUEST = 0.105
"""The service allows 600 a minute, and the toolkit's client gives up on a reply before a 429 is waited out."""

_Row = Annotated[list[Annotated[int, Meta(ge=-128, le=127)]], Meta(min_length=64, max_length=64)]


class _Listed(Struct):
    game_id: GameId
    baseline_actions: Baselines | None = None


class _Card(Struct):
    card_id: str


class _Input(Struct):
    id: int | str = 0


class _Frame(Struct):
    guid: str
    frame: list[Annotated[list[_Row], Meta(min_length=64, max_length=64)]]
    state: State
    levels_completed: Levels
    win_levels: Levels
    available_actions: Annotated[tuple[int, ...], Meta(max_length=16)] = ()
    action_input: _Input = msgspec.field(default_factory=_Input)

    def reply(self, full_reset: bool) -> tuple[Reply, bytes]:
        grids = bytes(cell & 255 for grid in self.frame for row in grid for cell in row)
        counts = self.levels_completed, self.win_levels
        return Reply("drawn", self.state, *counts, full_reset, self.available_actions), grids


class _Lost(CannotCheck):
    """The card is gone, or nobody knows what it holds."""


class _NotStarted(_Lost):
    """The game drew nothing for this move."""


def is_sourceless(identity: Identity) -> bool:
    return identity.sha256 == _NO_SOURCE


def sourceless_games(names: Sequence[str]) -> dict[str, Game]:
    """Games that only the service has, by the names given."""
    with contextlib.closing(Service("practice")) as service:
        listed = service.games()
    found = {}
    for name in names:
        if len(kin := [g for g in listed if means(name, g.game_id)]) != 1:
            offered = [game.game_id for game in listed]
            raise BadInput(f"{service.url} has no one game {name!r}. {suggestion(name, offered)}")
        found[name] = Game(Identity(kin[0].game_id, "Hosted", _NO_SOURCE, kin[0].baseline_actions or ()), b"")
    return found


def connect(terms: Registration) -> "Service":
    """Raises unless the key is good, and the service offers these very games."""
    service = Service(terms.mode)
    if missing := set(terms.games) - {game.game_id for game in service.games()}:
        service.close()
        raise Refused(f"{service.url} does not offer {min(missing)}. It may have a newer version of that game.")
    return service


class Service:
    def __init__(self, mode: Mode) -> None:
        import httpx

        self.url = service_url()
        if not (key := os.environ.get("ARC_API_KEY", "").strip()) or not (key.isascii() and key.isprintable()):
            raise CannotCheck(f"There is no key for {self.url}. Set ARC_API_KEY.")
        # The client keeps the cookies that tie a card to one of the service's machines.
        trusting = not is_loopback(self.url, "ARC_BASE_URL")
        self._client = httpx.Client(headers={"X-API-Key": key}, timeout=60, trust_env=trusting)
        self.mode, self._redact = mode, Redactor()
        self._gap, self._sent = _SECONDS_A_REQUEST * trusting, 0.0
        self._card: str | None = None
        self._unrecorded: list[str] = []
        self._players: list[HostedPlayer] = []

    def games(self) -> list[_Listed]:
        return self.call("/api/games", None, list[_Listed])

    @property
    def card(self) -> str:
        if not self._card:
            # The toolkit takes even `false` here for a yes.
            asked = {"competition_mode": True} if self.mode == "competition" else {}
            self._card = self.call("/api/scorecard/open", {"tags": ["agent", "proofbook"], **asked}, _Card).card_id
            self._unrecorded.append(self._card)
        return self._card

    def take_cards(self) -> list[HostedCard]:
        cards, self._unrecorded = self._unrecorded, []
        return [HostedCard(card=salted(self._redact(f"{self.url} {card}".encode()))) for card in cards]

    def player(self, game: str) -> "HostedPlayer":
        self._players.append(player := HostedPlayer(self, game))
        return player

    def tries(self) -> Iterator[contextlib.AbstractContextManager[None]]:
        """Each try that loses its card leaves the next to open another."""

        @contextlib.contextmanager
        def attempt(last: bool) -> Iterator[None]:
            try:
                yield
            except _Lost:
                self._card = None
                if last:
                    raise

        return (attempt(number == _TRIES) for number in range(1, _TRIES + 1))

    def close_card(self) -> bytes:
        for attempt in self.tries():
            with attempt:
                for player in self._players:
                    player.join_card()
                scorecard = self.call("/api/scorecard/close", {"card_id": self.card}, dict[str, Any])
                break
        scorecard.pop("api_key", None)
        return self._redact(msgspec.json.encode(scorecard))

    def call(self, path: str, body: Mapping[str, object] | None, kind: type[T]) -> T:
        import httpx

        try:
            for waited in range(_WAITS):
                time.sleep(max(0, self._sent + self._gap - time.monotonic()))
                self._sent = time.monotonic()
                reply = self._client.request("GET" if body is None else "POST", self.url + path, json=body)
                if reply.status_code != 429:
                    break
                asked = reply.headers.get("retry-after", "")
                time.sleep(min(_MAX_WAIT_SECONDS, int(asked[:6]) if asked.isdecimal() else 2**waited))
            if reply.status_code == 200:
                return msgspec.json.decode(reply.content, type=kind)
        except (httpx.HTTPError, ValueError, RecursionError) as error:
            raise _Lost(f"{self.url}{path} gave no usable reply: {error}") from error
        said = self._redact(reply.content)[:300].decode(errors="replace")
        failure = _NotStarted if "GAME_NOT_STARTED" in said else CannotCheck if reply.status_code == 401 else _Lost
        raise failure(f"{self.url}{path} answered {reply.status_code}: {said}")

    def close(self) -> None:
        self._client.close()


class HostedPlayer:
    """A game on the service's current card, after its opening RESET."""

    view: View

    def __init__(self, service: Service, game: str) -> None:
        self._service, self._game = service, game
        self._card = self._guid = ""
        self._untouched = True
        """No move has been made since the level was loaded, so the engine would take a RESET for a full one."""
        self._history: list[tuple[Move, bytes]] = []
        for attempt in service.tries():
            with attempt:
                self.join_card()
                break

    def play(self, moves: Sequence[Move], mode: Mode, *, all_grids: bool = False) -> Iterator[Step]:
        for move in moves:
            for attempt in self._service.tries():
                with attempt:
                    self.join_card()
                    step = self._move(move)
                    break
            self._history.append((move, _fingerprint(step)))
            yield step

    def join_card(self) -> None:
        if self._card == (card := self._service.card):
            return
        opening = self._service.call("/api/cmd/RESET", {"game_id": self._game, "card_id": card}, _Frame)
        if not opening.frame:
            raise _Lost(f"{self._game} opened with no frame.")
        self.view, self._guid, self._untouched = view_of(*opening.reply(True)), opening.guid, True
        for number, (move, expected) in enumerate(self._history, 1):
            if _fingerprint(self._move(move)) != expected:
                raise CannotCheck(f"On a new card, move {number} of {self._game} gave another reply than before.")
        self._card = card

    def _move(self, move: Move) -> Step:
        step = classify(self.view, move, *self._reply(move), self._service.mode)
        if step.effect.reached_game:
            self._untouched = move == RESET or step.effect is Effect.SOLVED
        self.view = step.view
        return step

    def _reply(self, move: Move) -> tuple[Reply, bytes]:
        competing, state = self._service.mode == "competition", self.view.state
        if (move != RESET and state in ("WIN", "GAME_OVER")) or (competing and state == "WIN"):
            return Reply("ignored"), b""
        body: dict[str, object] = {"game_id": self._game, "guid": self._guid}
        body |= (
            {"card_id": self._service.card} if move == RESET else dict(zip("xy", move_parts(move)[1:], strict=False))
        )
        try:
            frame = self._service.call(f"/api/cmd/{move.split()[0]}", body, _Frame)
        except _NotStarted as failure:
            return Reply("raised", error=str(failure)), b""
        if competing and move == RESET and (self._untouched or frame.action_input.id not in (0, RESET)):
            return Reply("held"), b""
        # The toolkit's own `full_reset` is always false.
        return frame.reply(move == RESET and (self._untouched or state == "WIN"))

    def close(self) -> None:
        pass


def _fingerprint(step: Step) -> bytes:
    return sha256(repr((step.effect, step.view)).encode()).digest()

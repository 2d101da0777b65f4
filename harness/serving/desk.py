"""The ARC-AGI-3 REST protocol over a run. It knows nothing of HTTP but status numbers. One thread may use it.

A run has one instance of each game, whichever card asks for it, so no request can start a game afresh unseen.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from harness.games.identity import short_id
from harness.games.moves import CLICK, RESET, Move, make_move
from harness.games.verdict import Effect, Step, View
from harness.llm.secrecy import Redactor
from harness.runs.session import Session
from harness.serving import scorecards
from harness.serving.scorecards import Json, Played
from harness.serving.seats import Seat, grids_json, stable_id
from ledger.errors import BadInput

MAX_NOTE_BYTES = 16 << 10
MAX_CARDS = 10_000
_OPENING: Json = {"id": 0, "data": {}, "reasoning": None}


class Denied(Exception):
    def __init__(self, status: int, error: str, message: str) -> None:
        self.status, self.body = status, {"error": error, "message": message}


def _invalid(message: str, status: int = 400) -> Denied:
    return Denied(status, "VALIDATION_ERROR", message)


def _missing(what: str, status: int) -> Denied:
    return Denied(status, "SERVER_ERROR", f"{what:.200} not found")


@dataclass
class Card:
    about: Json
    competing: bool
    first_plays: dict[str, int] = field(default_factory=dict)
    """For each game that it opened, the first of the run's plays that it shows."""


class Desk:
    def __init__(
        self, session: Session, seats: Sequence[Seat], redact: Redactor, stands_for: Sequence[str] = ()
    ) -> None:
        self._session, self._redact = session, redact
        self._seats = {seat.name: seat for seat in seats}
        self._stands_for = {short_id(name).lower() for name in stands_for}
        self._competition = session.state.terms.mode == "competition"
        self._cards: dict[str, Card] = {}
        self._card_of: dict[str, str] = {}
        self._cards_opened = 0
        self._resumed = {name for name, game in session.state.games.items() if game.last}
        self.moves = self.refusals = 0
        self.closed_at: float | None = None
        """When the last open card was closed, if none has been opened since."""

    @property
    def finished(self) -> bool:
        """No move can change the result any more."""
        state = self._session.state
        return all(
            state.moves_left(name) <= 0 or (self._competition and g.tally.won) for name, g in state.games.items()
        )

    @property
    def all_opened(self) -> bool:
        return all(game.last for game in self._session.state.games.values())

    def games(self) -> list[Json]:
        return [seat.listing for seat in self._seats.values()]

    def game(self, name: str) -> Json:
        if not (seat := self._seat(name)):
            raise _missing(f"game {name}", 404)
        return seat.listing

    def open_card(self, body: Json) -> Json:
        tags = body.get("tags") or []
        if not isinstance(tags, list) or not all(isinstance(tag, str) for tag in tags):
            raise _invalid("`tags` must be a list of strings")
        if len(msgspec.json.encode(body.get("opaque"))) > MAX_NOTE_BYTES:
            raise _invalid(f"`opaque` exceeds {MAX_NOTE_BYTES} bytes")
        competing = bool(body.get("competition_mode"))
        if competing and not self._competition:
            raise _invalid('this run is registered with mode = "practice"')
        if self._cards_opened >= MAX_CARDS or any(card.competing for card in self._cards.values()):
            raise Denied(409, "SERVER_ERROR", "cannot open multiple scorecards in competition mode")
        self._cards_opened, self.closed_at = self._cards_opened + 1, None
        name = stable_id(self._session, f"card {self._cards_opened}")
        about = {
            "card_id": name,
            "source_url": body.get("source_url"),
            "tags": tags if {"human", "agent"} & set(tags) else [*tags, "agent"],
            "opaque": body.get("opaque"),
            "competition_mode": competing or None,
        }
        self._cards[name] = Card({key: value for key, value in about.items() if value is not None}, competing)
        return {"card_id": name}

    def read_card(self, name: str, game: str | None = None) -> Json:
        if not (card := self._card(name)):
            raise _missing(f"card_id `{name}`", 404)
        if card.competing:
            raise Denied(403, "SERVER_ERROR", "cannot get scorecard that is in competition mode")
        played = self._played(card)
        return scorecards.game_card(played, game) if game else card.about | scorecards.scorecard(played)

    def close_card(self, body: Json) -> Json:
        if "card_id" not in body:
            raise _invalid("missing `card_id` in action data")
        if not (card := self._card(name := body["card_id"])):
            raise _invalid(f"scorecard {name!s:.200} not found", 404)
        del self._cards[name]
        self.closed_at = None if self._cards else time.monotonic()
        return card.about | scorecards.scorecard(self._played(card))

    def command(self, action: int, body: Json) -> bytes:
        if not isinstance(name := body.get("game_id"), str):
            raise _invalid("missing `game_id` in action data")
        move, data = _move(action, body)
        seat, card = self._seat(name), self._card(body.get("card_id"))
        if seat and body.get("guid") == seat.guid and self._is_live(seat):
            return self._act(seat, name, move, {"id": action, "data": data, "reasoning": body.get("reasoning")})
        if seat and card and move != RESET:
            raise _invalid("missing `guid` for any action other than RESET")
        if not seat or not card or (self._competition and seat.name in card.first_plays and not self._stands_for):
            raise _missing(f"game {name}", 400)
        return self._attach(seat, name, card)

    def _seat(self, name: str) -> Seat | None:
        if short_id(name).lower() in self._stands_for:
            return next(iter(self._seats.values()))
        return self._seats.get(name) or next((s for s in self._seats.values() if s.name.startswith(f"{name}-")), None)

    def _card(self, name: Any) -> Card | None:
        if self._resumed and not self._cards_opened and name == stable_id(self._session, "card 1"):
            self.open_card({})  # A restarted agent that kept its card's id goes on with it.
            self._cards[name].first_plays = {s.name: 0 for s in self._seats.values() if s.game in self._resumed}
        return self._cards.get(name) if isinstance(name, str) else None

    def _is_live(self, seat: Seat) -> bool:
        return self._card_of[seat.name] in self._cards if seat.name in self._card_of else seat.game in self._resumed

    def _played(self, card: Card) -> dict[str, Played]:
        shown = card.first_plays | {name: 0 for name in self._seats if card.competing and name not in card.first_plays}
        for name in shown:
            self._seats[name].load_plays(self._session)
        return {name: self._seats[name].played(first) for name, first in shown.items()}

    def _attach(self, seat: Seat, name: str, card: Card) -> bytes:
        """Show the game as it stands. In practice mode, asking for it a second time begins a new play."""
        seat.load_plays(self._session)
        fresh = not self._session.moves_made(seat.game)
        if seat.name in self._card_of and not self._competition:
            # The first RESET restarts only the level, if a move has been made in it.
            fresh = any(self._step(seat, RESET).effect is Effect.RESTARTED for _ in range(2))
        view = self._session.view(seat.game)
        card.first_plays.setdefault(seat.name, len(seat.plays) - 1)
        self._card_of[seat.name] = card.about["card_id"]
        return self._frame(seat, name, view, view.grid, _OPENING, fresh)

    def _act(self, seat: Seat, name: str, move: Move, given: Json) -> bytes:
        reasoning = b"" if given["reasoning"] is None else msgspec.json.encode(given["reasoning"])
        if len(reasoning) > MAX_NOTE_BYTES:
            raise _invalid(f"error creating ActionInput: reasoning exceeds {MAX_NOTE_BYTES} bytes")
        seat.load_plays(self._session)
        step = self._step(seat, move, reasoning and self._redact(reasoning))
        if step.effect in (Effect.IGNORED, Effect.FAULT):
            message = f"game {name} is available but has not been started, send RESET to begin playing"
            raise Denied(400, "GAME_NOT_STARTED_ERROR", message)
        if step.effect is Effect.HELD and seat.last_reply:
            return seat.last_reply.replace(b'"full_reset":true', b'"full_reset":false', 1)
        return self._frame(seat, name, step.view, step.grids, given, step.effect is Effect.RESTARTED)

    def _step(self, seat: Seat, move: Move, reasoning: bytes = b"") -> Step:
        steps = self._session.play(seat.game, [move], all_grids=True, reasoning=reasoning)
        if not steps:
            self.refusals += 1
            budget = self._session.state.terms.budget_actions
            raise Denied(400, "ACTION_LIMIT_ERROR", f"game {seat.name} has used its budget of {budget} actions")
        self.moves += 1
        scorecards.count(seat.plays, move, steps[0].effect, steps[0].view.state, steps[0].view.levels)
        return steps[0]

    def _frame(self, seat: Seat, name: str, view: View, grids: bytes, given: Json, full_reset: bool) -> bytes:
        reply = {
            "full_reset": full_reset,
            "game_id": name,
            "guid": seat.guid,
            "state": view.state,
            "levels_completed": view.levels,
            "win_levels": view.win_levels,
            "available_actions": view.available,
            "action_input": given,
            "frame": grids_json(grids),
        }
        seat.last_reply = msgspec.json.encode(reply)
        return seat.last_reply


def _move(action: int, body: Json) -> tuple[Move, Json]:
    if action != CLICK:
        return make_move(action), {"game_id": body["game_id"]}
    try:
        x, y = (msgspec.convert(body.get(axis), int, strict=False) for axis in "xy")
        return make_move(action, x, y), {"game_id": body["game_id"], "x": x, "y": y}
    except (msgspec.ValidationError, BadInput) as error:
        raise _invalid("ACTION6 needs `x` and `y`, each a whole number from 0 to 63") from error

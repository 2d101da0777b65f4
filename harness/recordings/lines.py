"""The dialects that are JSON Lines: legacy, agents, toolkit, actions and duck. Each line is sniffed by itself."""

import json
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO

import jsonlines
import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from harness.games.moves import RESET
from harness.recordings.model import (
    MAX_ROWS,
    MAX_TEXT,
    NO_FRAME,
    Dialect,
    Pictured,
    Recording,
    Row,
    digest,
    grid_bytes,
    named_game,
    spell,
    state_of,
)

_GAME_IN_NAME = re.compile(r"([a-z0-9]{4}(?:-[a-z0-9]+)?)(?=[._-])", re.IGNORECASE)
_MOUSE = re.compile(r"MOUSE\(\s*row\s*=\s*(-?[0-9]+)\s*,\s*col\s*=\s*(-?[0-9]+)\s*\)", re.IGNORECASE)


class _Data(Struct, frozen=True):
    game_id: str | None = None
    x: int | None = None
    y: int | None = None


class _Input(Struct):
    id: int | str
    data: _Data | None = None


class _Frame(Struct):
    game_id: str | None = None
    guid: str | None = None
    action_input: _Input | None = None
    frame: list[list[Any]] | None = None
    state: str | None = None
    levels_completed: int | None = None
    score: int | None = None
    win_levels: int | None = None
    full_reset: bool | None = None

    @property
    def dialect(self) -> Dialect:
        if self.state is None and self.frame is None:
            return "actions"
        if self.levels_completed is None and self.score is not None:
            return "legacy"
        return "toolkit" if self.action_input and isinstance(self.action_input.id, str) else "agents"


class _Card(Struct):
    scores: list[int] = []
    states: list[str] = []


class _Event(Struct):
    board: list[Any]
    state: str
    score: int
    action_name: str = ""
    action_display: str = ""


@dataclass
class _Instance:
    dialect: Dialect
    rows: list[Row] = field(default_factory=list)
    full_resets: set[int] = field(default_factory=set)
    """The lines that are flagged as one."""
    blank: bool = True
    """So far each `action_input` is the default one, which the official agents write whatever the move was."""
    pictures: dict[int, bytes] = field(default_factory=dict)
    ending: Row | None = None

    def add(self, row: Row) -> None:
        if len(self.rows) >= MAX_ROWS:
            raise ValueError(f"a recording may have {MAX_ROWS} moves at most")
        last = self.rows[-1] if self.rows else None
        if last and row.animation and row.animation == last.animation and self._just_gained_a_level():
            # In competition mode, a RESET at the start of a level gets the previous reply again, action and all.
            row = replace(row, move=RESET)
        self.rows.append(row)

    def _just_gained_a_level(self) -> bool:
        last = self.rows[-1]
        before = self.rows[-2].levels if self.rows[1:] else 0
        return last.move == RESET or (last.levels or 0) > (before or 0)

    def recording(self, game: str, guid: str) -> Recording:
        rows = self.rows
        if self.blank and self.dialect == "agents":
            rows = [replace(row, move=RESET if row.at in self.full_resets else None) for row in rows]
        opening = rows[0] if rows[0].move == RESET else None
        if opening and opening.at in self.full_resets:  # Some servers never set the flag; this one does.
            rows = [replace(r, same_play=r.move == RESET and r.at not in self.full_resets) for r in rows]
        moves = tuple(rows[1:] if opening else rows)
        made = Recording(dialect=self.dialect, game=game, guid=guid, opening=opening, rows=moves, ending=self.ending)
        return Pictured(**asdict(made), pictures=self.pictures) if made.lost else made


class _Reading:
    def __init__(self, path: Path, game: str | None) -> None:
        in_name = _GAME_IN_NAME.match(path.name)
        self._game = game or (in_name[1] if in_name else None)
        self.instances: dict[tuple[str, str], _Instance] = {}
        self._latest: tuple[str | None, str] = (None, "")
        self.at = 0

    def lines(self, file: TextIO) -> Iterator[str]:
        while line := file.readline(MAX_TEXT + 1):
            self.at += 1
            if len(line) > MAX_TEXT:
                raise ValueError(f"it has more than {MAX_TEXT} characters")
            yield line.strip()

    def take(self, line: Any) -> None:
        if not isinstance(line, dict):
            return
        data = line["data"] if isinstance(line.get("data"), dict) else line
        if "action_input" in data or ("frame" in data and "state" in data):
            self._frame(msgspec.convert(data, _Frame, strict=False))
        elif "cards" in data and "played" in data:
            self._cards(msgspec.convert(data["cards"], dict[str, _Card], strict=False))
        elif (kind := str(data.get("type")).lower()) in ("initial", "action") and "board" in data:
            self._event(kind, msgspec.convert(data, _Event, strict=False))

    def _frame(self, frame: _Frame) -> None:
        action = frame.action_input
        data = (action and action.data) or _Data()
        game = named_game(frame.game_id, data.game_id, self._latest[0], self._game)
        self._latest = key = (game, frame.guid or (self._latest[1] if game == self._latest[0] else ""))
        instance = self.instances.setdefault(key, _Instance(frame.dialect))
        instance.blank &= not action or (action.id == 0 and data == _Data())
        if frame.full_reset:
            instance.full_resets.add(self.at)
        levels = frame.score if frame.levels_completed is None else frame.levels_completed
        if not frame.frame and frame.win_levels == 0:  # The engine's reply to a move after the end has false zeros.
            levels = None
        row = Row(self.at, spell(action.id, data.x, data.y) if action else None, state_of(frame.state), levels)
        if frame.frame is not None:
            grids = [grid_bytes(grid) for grid in frame.frame]
            animation = digest(b"".join(grids)) if grids[1:] else None
            row = replace(row, frame=digest(grids[-1]) if grids else NO_FRAME, animation=animation)
            if grids and instance.blank:
                instance.pictures[self.at] = zlib.compress(grids[0] + grids[-1], 1)
        instance.add(row)

    def _cards(self, cards: dict[str, _Card]) -> None:
        game, guid = self._latest
        if game and (card := cards.get(game)) and card.scores and card.states:
            self.instances[game, guid].ending = Row(self.at, None, state_of(card.states[-1]), card.scores[-1])

    def _event(self, kind: str, event: _Event) -> None:
        if kind == "initial" or not self._latest[0]:
            self._latest = named_game(self._game), f"line {self.at}" if self.instances else ""
        point = _MOUSE.search(event.action_display)
        x, y = (int(point[2]), int(point[1])) if point else (None, None)
        move = RESET if kind == "initial" else spell(event.action_name, x, y)
        instance = self.instances.setdefault((named_game(self._game), self._latest[1]), _Instance("duck"))
        instance.add(Row(self.at, move, state_of(event.state), event.score, digest(grid_bytes(event.board))))


def loads(text: str | bytes) -> Any:
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError:  # Python's own writer emits NaN and lone surrogates, which only its reader takes.
        return json.loads(text)


def read_lines(path: Path, game: str | None) -> list[Recording]:
    """One recording for each instance of a game in the file. Raises ValueError."""
    reading = _Reading(path, game)
    with path.open(encoding="utf-8-sig") as file:
        try:
            for line in jsonlines.Reader(reading.lines(file), loads=loads).iter(allow_none=True, skip_empty=True):
                reading.take(line)
        except UnicodeDecodeError as error:
            raise ValueError("it is not UTF-8 text. Save it as UTF-8") from error
        except jsonlines.InvalidLineError as error:
            raise ValueError(f"line {reading.at} is not one whole JSON value, as each line must be") from error
        except (ValueError, RecursionError) as error:
            raise ValueError(f"line {reading.at}: {error}") from error
    return [instance.recording(*key) for key, instance in reading.instances.items()]

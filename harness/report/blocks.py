"""A block of the log with its frames and notes, as the page unpacks it.

    zlib( u32 length | JSON header | frames, each XORed with the one before it )

The viewer takes every move from the block's own lines, so it shows only what it has hashed.
"""

import contextlib
import zlib
from bisect import bisect
from collections.abc import Collection

import msgspec
import numpy as np

from harness.games.verdict import GRID_BYTES
from harness.llm.receipts import dollars
from harness.report.record import FRAMED, Record
from harness.report.turns import passages
from harness.runs.receipts import Action, Opening, unsalted
from ledger import packs
from ledger.errors import Failure
from ledger.reader import decoder_for
from ledger.receipts import BLOB_PREFIX
from ledger.tree import BLOCK

MAX_NOTE_CHARACTERS = 6000


class Note(msgspec.Struct):
    """Shown beside a step."""

    title: str
    receipt: int
    passages: list[tuple[str, str]]


class Header(msgspec.Struct):
    lines: list[str]
    framed: list[int]
    """The receipts whose frames follow, in that order. A withheld frame is left out."""
    notes: list[Note]
    noted: dict[int, list[int]]
    """Indexes into `notes`, by receipt."""


def encode(header: Header, frames: bytes) -> bytes:
    grids = np.frombuffer(frames, np.uint8).reshape(-1, GRID_BYTES)
    head = msgspec.json.encode(header)
    return zlib.compress(len(head).to_bytes(4) + head + grids[:1].tobytes() + (grids[1:] ^ grids[:-1]).tobytes(), 6)


def pack(record: Record, block: int) -> bytes:
    lines, shelf = record.lines(block), record.log.shelf(block * BLOCK)
    decode = decoder_for(Action, Opening).decode
    steps: list[tuple[int, Action | Opening]] = [
        (position, decode(line)) for position, line in enumerate(lines, block * BLOCK) if line.startswith(FRAMED)
    ]
    steps.sort(key=lambda step: (step[1].run, step[1].game))  # Frames of one play differ little.
    actions = [(position, step) for position, step in steps if isinstance(step, Action)]
    blobs = _blobs(shelf, {step.frame for _, step in steps} | {step.reasoning or "" for _, step in actions})
    drawn = [(position, blobs[step.frame]) for position, step in steps if len(blobs.get(step.frame, b"")) == GRID_BYTES]
    header = Header([line.decode() for line in lines], [position for position, _ in drawn], [], {})
    _annotate(header, record, actions, blobs)
    return encode(header, b"".join(frame for _, frame in drawn))


def _annotate(header: Header, record: Record, actions: list[tuple[int, Action]], blobs: dict[str, bytes]) -> None:
    indexes: dict[object, int] = {}

    def attach(position: int, key: object, note: Note | None) -> None:
        if note:
            indexes[key] = len(header.notes)
            note.passages = [(label, _clipped(text)) for label, text in note.passages[:40]]
            header.notes.append(note)
        header.noted.setdefault(position, []).append(indexes[key])

    for position, action in actions:
        if found := record.explained.get(position):
            rules = Note(f"Rules of the model {found.model}", found.check, found.rules or [("", "No rule applies.")])
            attach(position, id(found), None if id(found) in indexes else rules)
        turns = record.turns.get(action.run, [])
        if number := bisect(turns, position, key=lambda turn: turn.position):
            where, _, result = turns[number - 1]
            title = f"The LLM's turn {number}, {dollars(result.nanousd)}"
            said = None if where in indexes else passages(record.text(where, result.reply).encode())
            attach(position, where, None if said is None else Note(title, where, said))
        if (name := action.reasoning or "") in blobs:
            given = [("", unsalted(blobs[name]).decode(errors="replace"))]
            attach(position, name, None if name in indexes else Note("The agent's reasoning", position, given))


def _clipped(text: str) -> str:
    rest = len(text) - MAX_NOTE_CHARACTERS
    return f"{text[:MAX_NOTE_CHARACTERS]}\n[and {rest:,} more characters]" if rest > 0 else text


def _blobs(shelf: packs.Shelf, names: Collection[str]) -> dict[str, bytes]:
    """Those of `names` that the shelf holds, with each record decompressed once."""
    found: dict[str, bytes] = {}
    with shelf.pack.open("rb") as file:
        for record in packs.records(file.fileno(), shelf.start, shelf.end, shelf.block):
            listed = [BLOB_PREFIX + digest.decode() for digest in record.names(file.fileno())]
            if not record.withheld and any(name in names for name in listed):
                with contextlib.suppress(Failure):
                    contents = zip(listed, record.read(file.fileno()), strict=True)
                    found |= {name: bytes(content) for name, content in contents if name in names}
    return found

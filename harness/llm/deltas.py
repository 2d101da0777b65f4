"""Stores a request as what it adds to recent ones, so a growing conversation takes space that grows linearly. No I/O.

A request is a list of pieces, to be joined. Its delta is a JSON list whose items are a new piece, as a string, or
`[attempt, first, count]`: that many pieces of one of the account's `WINDOW` attempts before it.
"""

import msgspec

from harness.llm.receipts import Spend
from harness.llm.requests import MAX_MESSAGES, MAX_REQUEST_BYTES
from ledger.receipts import Count

WINDOW = 256
_MAX_PIECES = 2 * MAX_MESSAGES

Item = str | tuple[Count, Count, Count]


class Packer:
    def __init__(self) -> None:
        self._recent: dict[int, list[bytes]] = {}
        self._latest: dict[bytes, tuple[int, int]] = {}

    def pack(self, attempt: int, pieces: list[bytes]) -> tuple[bytes, list[bytes]]:
        """Return the delta, and the pieces to `keep` once it is recorded. Those that are known are shared."""
        self._forget_before(attempt - WINDOW)
        items: list[Item] = []
        shared: list[bytes] = []
        while (done := len(shared)) < len(pieces):
            base, first = self._latest.get(pieces[done], (0, 0))
            known, count = self._recent.get(base, []), 0
            while done + count < len(pieces) and known[first + count : first + count + 1] == [pieces[done + count]]:
                count += 1
            items.append((base, first, count) if count else pieces[done].decode())
            shared += known[first : first + count] or [pieces[done]]
        return msgspec.json.encode(items), shared

    def keep(self, attempt: int, pieces: list[bytes]) -> None:
        self._recent[attempt] = pieces
        self._latest |= {pieces[index]: (attempt, index) for index in reversed(range(len(pieces)))}

    def _forget_before(self, oldest: int) -> None:
        while self._recent and (attempt := next(iter(self._recent))) < oldest:
            for piece in self._recent.pop(attempt):
                if self._latest.get(piece, (0, 0))[0] == attempt:
                    del self._latest[piece]


class Unpacker:
    """Give it every attempt of an account, in order."""

    def __init__(self) -> None:
        self._recent: dict[int, list[bytes]] = {}

    def unpack(self, attempt: int, delta: bytes) -> bytes:
        try:
            items = msgspec.json.decode(delta, type=list[Item])
        except (ValueError, RecursionError) as error:
            Spend.REQUEST.fail(f"Its request is malformed: {error}.")
        pieces: list[bytes] = []
        for item in items:
            pieces += [item.encode()] if isinstance(item, str) else self._copied(*item)
            if len(pieces) > _MAX_PIECES:
                break
        if len(pieces) > _MAX_PIECES or sum(map(len, pieces)) > MAX_REQUEST_BYTES:
            Spend.REQUEST.fail("Its request is larger than any that is sent.")
        self._recent[attempt] = pieces
        self._recent.pop(attempt - WINDOW, None)
        return b"".join(pieces)

    def _copied(self, base: int, first: int, count: int) -> list[bytes]:
        if len(pieces := self._recent.get(base, [])[first : first + count]) != count:
            Spend.REQUEST.fail(f"Its request copies pieces that attempt {base} does not have.")
        return pieces

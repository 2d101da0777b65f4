"""What makes a line of the log well formed. The writer and the verifier apply the same rules. No I/O."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

import msgspec

from ledger.checks import Integrity

MAX_LINE_BYTES = 65_535
MAX_DEPTH = 16

_BEGINNING = b'{"kind":"'
_KIND = re.compile(r"[a-z][a-z0-9_]{0,39}/[1-9][0-9]{0,5}")
_CITATION = re.compile(rb'"blob:([0-9a-f]{64})"')


def _refuse_float(text: str) -> NoReturn:
    raise ValueError(text)


_decode_lines = msgspec.json.Decoder(float_hook=_refuse_float).decode_lines
_encode_lines = msgspec.json.Encoder().encode_lines


def citations(text: bytes) -> set[bytes]:
    """The hex digests of the blobs that these lines cite."""
    return set(_CITATION.findall(text))


class Checked(NamedTuple):
    last_time: int
    kind_names: set[bytes]
    """Without their versions."""


def check_lines(lines: Sequence[bytes], first: int, earliest: int) -> Checked:
    """Check the receipts numbered from `first`, none dated before `earliest`."""
    rows = _plain_rows(lines) or [_row_of(line, position) for position, line in enumerate(lines, first)]
    times, kinds = [row.get("t") for row in rows], {row["kind"] for row in rows}
    if set(map(type, times)) != {int} or not all(map(_KIND.fullmatch, kinds)):
        bad = next(i for i, row in enumerate(rows) if type(times[i]) is not int or not _KIND.fullmatch(row["kind"]))
        _bad_envelope(first + bad)
    if times[0] < earliest or times != sorted(times):
        late = next(i for i, pair in enumerate(zip([earliest, *times], times, strict=False)) if pair[1] < pair[0])
        Integrity.CLOCK.fail(f"Receipt {first + late} is dated {times[late]}, before the receipt above it.")
    return Checked(times[-1], {kind.partition("/")[0].encode() for kind in kinds})


def _plain_rows(lines: Sequence[bytes]) -> list[Any] | None:
    """Accept in bulk what `_row_of` plainly would. None means that it must look at each line."""
    text = b"\n".join([*lines, b""])
    may_be_deep = _brackets(text) - len(lines) >= MAX_DEPTH and max(map(_brackets, lines)) > MAX_DEPTH
    begin_well = text.startswith(_BEGINNING) + text.count(b"\n" + _BEGINNING) == len(lines)
    if may_be_deep or not begin_well or b"null" in text or max(map(len, lines)) > MAX_LINE_BYTES:
        return None
    try:
        rows = _decode_lines(text)
    except (ValueError, RecursionError):
        return None
    return rows if _encode_lines(rows) == text else None


def _brackets(text: bytes) -> int:
    return text.count(b"{") + text.count(b"[")


def _row_of(line: bytes, position: int) -> Any:
    if len(line) > MAX_LINE_BYTES:
        Integrity.LIMIT.fail(f"Receipt {position} is longer than {MAX_LINE_BYTES} bytes. Long content goes in a blob.")
    try:
        row = msgspec.json.decode(line)
    except RecursionError:
        _too_deep(position)
    except ValueError as error:
        Integrity.LINE_FORMAT.fail(f"Receipt {position} is not JSON: {error}.")
    _check_values(row, position, "$", 1)
    if msgspec.json.encode(row) != line:
        Integrity.LINE_FORMAT.fail(f"Receipt {position} is not compact JSON with each key once.")
    if not line.startswith(_BEGINNING):
        _bad_envelope(position)
    return row


def _bad_envelope(position: int) -> NoReturn:
    Integrity.LINE_FORMAT.fail(f'Receipt {position} must begin with a "kind" such as "note/1", and have a time "t".')


def _check_values(value: Any, position: int, path: str, depth: int) -> None:
    # The encoder writes NaN and infinity as null, so refusing null refuses those too.
    if value is None or isinstance(value, float):
        Integrity.LINE_FORMAT.fail(f"Receipt {position}: {path} is null or a float. Receipts hold whole numbers only.")
    if isinstance(value, dict | list):
        if depth > MAX_DEPTH:
            _too_deep(position)
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            _check_values(item, position, f"{path}.{key}", depth + 1)


def _too_deep(position: int) -> NoReturn:
    Integrity.LIMIT.fail(f"Receipt {position} is nested more than {MAX_DEPTH} deep.")

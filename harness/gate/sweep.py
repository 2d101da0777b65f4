"""The systematic sweep: change every field of every kind, and drop, repeat and swap receipts, re-signing each time."""

import copy
import dataclasses
import functools
import tempfile
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import msgspec

from harness.claims import Verdict
from harness.gate.cases import Case, audit_alone
from harness.gate.fixture import Edit, Fixture, Stage
from harness.gate.forge import Forge, Row, leaf_of
from ledger.receipts import BLOB_PREFIX

Field = tuple[str | int, ...]

_ALTERNATIVES = {
    "competition": "practice", "practice": "competition", "hit": "falsified", "falsified": "hit", "inconclusive": "hit",
    "NOT_FINISHED": "WIN", "WIN": "NOT_FINISHED", "GAME_OVER": "NOT_FINISHED", "played": "solved", "solved": "played",
    "lost": "played", "reset": "held", "held": "reset", "restarted": "reset", "ignored": "fault",
    "agent_stopped": "action_limit", "action_limit": "agent_stopped", "all_won": "agent_stopped", "RESET": "ACTION1",
}  # fmt: skip


def trials(
    fixture: Fixture, stage: Stage, unseen: Collection[str], covered: set[object]
) -> list[tuple[Case, Callable[[], Case]]]:
    """`covered` is shared between fixtures, so that each kind of change is tried once."""
    found: list[tuple[Case, Callable[[], Case]]] = []
    for name, label, edit in _changes(stage.forge().rows, unseen, covered):
        case = Case(name, fixture.name, "sweep", Verdict.REJECTED, description=label)
        found.append((case, functools.partial(_try, case, stage, edit, label.endswith(".t") or label in unseen)))
    return found


def _try(case: Case, stage: Stage, edit: Edit, may_need_anchor: bool) -> Case:
    with tempfile.TemporaryDirectory(dir=stage.folder) as scratch:
        forge = stage.forge()
        edit(forge)
        path = forge.write(Path(scratch) / "evidence")
        result = case.judged(audit_alone(path, stage.holding("none")))
        if result.passed or not may_need_anchor:
            return result
        kept = case.judged(audit_alone(path, stage.holding("checkpoint")))
        return dataclasses.replace(kept, anchor="checkpoint")


def _changes(rows: list[Row], unseen: Collection[str], tried: set[object]) -> Iterator[tuple[str, str, Edit]]:
    """Yield a name, a label such as `start.sandboxed` or `drop end`, and the edit."""
    for position, row in enumerate(rows):
        kind = _kind(row)
        for path in _leaves(row):
            label = ".".join([kind, *(str(step) for step in path[:1])])
            if (
                path[0] != "kind"
                and (key := (kind, path[:1] if len(path) > 2 else path, row.get("effect"))) not in tried
            ):
                tried.add(key)
                yield (
                    f"change {'.'.join(map(str, path))} of {kind} {position}",
                    label,
                    functools.partial(_change, position, path),
                )
        after = _kind(rows[position + 1]) if position + 1 < len(rows) else None
        if (key := (kind, ("moves", after or ""), row.get("effect"))) not in tried:
            tried.add(key)
            yield f"drop {kind} {position}", f"drop {kind}", functools.partial(_drop, position)
            if after or f"repeat {kind}" not in unseen:  # A valid receipt added at the end changes no history.
                yield f"repeat {kind} {position}", f"repeat {kind}", functools.partial(_repeat, position)
            if after:
                label = f"swap {kind} and {after}" if _related(row, rows[position + 1]) else "swap unrelated receipts"
                yield f"swap {kind} {position} and {after}", label, functools.partial(_swap, position)


def _related(first: Row, second: Row) -> bool:
    """Whether the second is of the same run as the first, or names it."""
    names = [leaf_of(first), first.get("run") or first.get("game")]
    return any(f'"{name}"'.encode() in msgspec.json.encode(second) for name in names if name)


def _kind(row: Row) -> str:
    return str(row["kind"]).partition("/")[0]


def _leaves(value: Any, path: Field = ()) -> Iterator[Field]:
    if isinstance(value, dict | list) and value:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item, (*path, key))
    else:
        yield path


def _change(position: int, path: Field, forge: Forge) -> None:
    holder: Any = forge.rows[position]
    for step in path[:-1]:
        holder = holder[step]
    holder[path[-1]] = _other(holder[path[-1]], forge)


def _other(value: Any, forge: Forge) -> Any:
    """A different value that is still well formed, so that more than the schema is put to the test."""
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return value + 1
    if not isinstance(value, str):
        return {"extra": forge.store(b"extra")} if isinstance(value, dict) else [0]
    if value.startswith(BLOB_PREFIX):
        data = forge.blobs[value]
        middle = (len(data) + 33) // 2 if len(data) > 33 else 0
        return forge.store(data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :] if data else b"x")
    last = value[-1:]
    return _ALTERNATIVES.get(value) or value[:-1] + ("2" if last == "1" else "1")


def _drop(position: int, forge: Forge) -> None:
    del forge.rows[position]


def _repeat(position: int, forge: Forge) -> None:
    forge.rows.insert(position + 1, copy.deepcopy(forge.rows[position]))


def _swap(position: int, forge: Forge) -> None:
    forge.rows[position : position + 2] = forge.rows[position + 1], forge.rows[position]

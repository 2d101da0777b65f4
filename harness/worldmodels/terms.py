"""A model's Python values as Lean terms. Only numbers and checked names get into the source."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from harness.worldmodels.kit import Price
from ledger.errors import BadInput

Value = Any
"""A whole number, a bool, a list, or a record: a dict from its type's name to its fields."""

_SHORT = 4


def _record(value: dict[str, Any]) -> tuple[str, list[Value]]:
    name, fields = next(iter(value.items()), ("", None))
    if not re.fullmatch(r"[A-Za-z_]\w{0,63}", name, re.ASCII) or not isinstance(fields, list):
        raise BadInput(f"{name[:80]!r} cannot be the name of a Lean structure.")
    return name, fields


def listed(items: Iterable[object]) -> str:
    return f"[{', '.join(map(str, items))}]"


class Terms:
    """Defines each distinct record once, and lets records share their long fields."""

    def __init__(self, prefix: str, namespace: str = "Model") -> None:
        self._prefix, self._namespace = prefix, namespace
        self._names: dict[tuple[object, ...], str] = {}
        self.lines: list[str] = []

    def __call__(self, value: Value) -> str:
        if isinstance(value, list):
            return listed(map(self, value))
        if not isinstance(value, dict):
            return (
                str(value).lower() if isinstance(value, bool) else f"{int(value)}" if value >= 0 else f"({int(value)})"
            )
        kind, fields = _record(value)
        texts = [self(field) for field in fields]
        if (key := (kind, *texts)) not in self._names:
            name = self._names[key] = f"{self._prefix}{len(self.lines)}"
            shared = [self._names.get((kind, number, text), text) for number, text in enumerate(texts, 1)]
            self.lines.append(f"noncomputable def {name} : {self._namespace}.{kind} := ⟨{', '.join(shared)}⟩")
            for number, field in enumerate(fields, 1):
                if isinstance(field, list) and len(field) > _SHORT:
                    self._names.setdefault((kind, number, texts[number - 1]), f"{name}.{number}")
        return self._names[key]


def literal(value: Value, namespace: str = "Model") -> str:
    """A term that stands by itself."""
    if isinstance(value, dict):
        kind, fields = _record(value)
        return f"({namespace}.{kind}.mk {' '.join(literal(field, namespace) for field in fields)})"
    return listed(literal(item, namespace) for item in value) if isinstance(value, list) else Terms("")(value)


class Wires:
    """Writes values as `Proofbook.Wire` reads them, which is far quicker than elaborating terms."""

    def __init__(self) -> None:
        self._records: dict[str, dict[str, int]] = {}
        self._shapes: dict[str, tuple[int, int]] = {}
        """How deep each kind of record goes, and its number of fields."""

    def __call__(self, value: Value) -> str:
        return self._write(value)[0]

    def _write(self, value: Value) -> tuple[str, int]:
        if not isinstance(value, list | dict):
            return str(int(value)), 0
        kind, items = _record(value) if isinstance(value, dict) else ("", value)
        parts = [self._write(item) for item in items]
        texts, depth = [text for text, _ in parts], max((depth for _, depth in parts), default=0)
        if not kind:
            return " ".join([str(len(texts)), *texts]), depth
        self._shapes[kind] = max(self._shapes.get(kind, (0, 0)), (depth + 1, len(texts)))
        records = self._records.setdefault(kind, {})
        return str(records.setdefault(" ".join(texts), len(records))), depth + 1

    def price(self, price: Price) -> str:
        check, floor = ("0" if part is None else f"1 {part:d}" for part in (price.check, price.floor))
        return f"{check} {price.change:d} {floor}"

    def instances(self) -> Iterator[str]:
        for kind in sorted(self._shapes, key=self._shapes.__getitem__):
            reads, records = ", ".join(["← Wire.read"] * self._shapes[kind][1]), self._records[kind]
            data = " ".join([str(len(records)), *records])
            yield f'def every{kind} : Array Model.{kind} := Wire.records (return ⟨{reads}⟩) "{data}"'
            yield f"instance : Wire Model.{kind} := ⟨Wire.numbered every{kind}⟩"

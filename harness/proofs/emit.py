"""A certificate as ordinary Lean source, for people to read, to check with stock Lean, or to build proofs on."""

from collections.abc import Iterable, Iterator

from harness.proofs.certificate import Certificate
from harness.proofs.graph import Price
from harness.proofs.table import Table

# Lean parses a numeral in quadratic time, so long ones are joined from pieces.
_PIECE_BYTES = 2048


def table_source(table: Table) -> bytes:
    """The module that defines `Engine.table`. Lean reads about a million edges in 5 s."""
    shape = table.shape
    lines = ["import Proofbook", f"/-! The table {table.digest}. -/", "namespace Engine", "open Proofbook"]
    for action, planes in enumerate(table.planes):
        names = [f"plane{action}_{bit}" for bit in range(len(planes))]
        for name, plane in zip(names, planes, strict=True):
            lines.append(f"noncomputable def {name} : Nat := {_numeral(plane.tobytes())}")
        columns = _list(names[: shape.successor_bits]), _list(names[shape.successor_bits :])
        lines.append(f"noncomputable def move{action} : Move := ⟨{', '.join(columns)}⟩")
    lines += [
        "noncomputable def table : Table where",
        f"  size := {shape.size}",
        f"  moves := {_list(f'move{action}' for action in range(shape.actions))}",
        f"  prices := {_list(map(_price, shape.prices))}",
        f"  openings := {_list(f'⟨{state}, {used}⟩' for state, used in shape.openings)}",
        "end Engine",
    ]
    return _text(lines)


def sources(certificate: Certificate) -> tuple[dict[str, bytes], dict[str, bytes]]:
    """A spec that defines `Engine.Claim`, and a submission whose theorem `Engine.certified` proves it."""
    claim = ["import Engine.Table", "namespace Engine", f"def Claim : Prop := {certificate.statement}", "end Engine"]
    spec = {"Engine/Table.lean": table_source(certificate.table), "Engine/Claim.lean": _text(claim)}
    return spec, {"Certified.lean": _text(_proof(certificate))}


def _proof(certificate: Certificate) -> Iterator[str]:
    seal, actions = certificate.seal, range(certificate.table.shape.actions)
    packed = b"".join(first.to_bytes(4, "little") for first in certificate.firsts)
    setting = f"({seal.cap}) table.prices" if seal else "0 table.unpriced.prices"
    yield from ("import Engine.Claim", "set_option Elab.async false", "namespace Engine", "open Proofbook")
    yield f"def layers : Layers := ⟨{certificate.least}, {len(certificate.firsts) - 1}, {_numeral(packed)}⟩"
    for action in actions:
        yield f"theorem ok{action} : layers.moveOk {setting} move{action} = true := by decide +kernel"
    moves = "".join(f"Layers.oneMore ok{action} <| " for action in actions) + f"layers.noMoves {setting}"
    lemma = f"sealedAt layers ({seal.cap}) {seal.opening} {list(seal.route)}" if seal else "closed layers"
    yield f"theorem certified : Claim :=\n  table.{lemma} (by decide +kernel) ({moves}) (by decide +kernel)"
    yield "end Engine"


def _numeral(data: bytes) -> str:
    if len(data) <= _PIECE_BYTES:
        return f"(nat_lit {int.from_bytes(data, 'little'):#x})"
    half = len(data) // 2
    return f"(Nat.lor {_numeral(data[:half])} (Nat.shiftLeft {_numeral(data[half:])} (nat_lit {8 * half})))"


def _price(price: Price) -> str:
    check, floor = ("none" if value is None else f"some ({value})" for value in (price.check, price.floor))
    return f"⟨{check}, {price.change}, {floor}⟩"


def _list(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"


def _text(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()

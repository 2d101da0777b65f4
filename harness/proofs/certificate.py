"""Kernel-checked theorems about a graph: it is sealed at a cap, or no budget wins it."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from harness import sandbox
from harness.progress import Progress, silent
from harness.proofs import checker, lean
from harness.proofs.checker import Answer
from harness.proofs.graph import UNREACHED, Graph, reach
from harness.proofs.lean import Version
from harness.proofs.limits import Exhausted, Limits
from harness.proofs.table import Table, is_table_of, tabulate
from ledger.errors import CannotCheck, Refused

LIMITS = Limits(seconds=3600, memory_megabytes=8192)


class Seal(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """No play within `cap` wins, and the actions of `route` win from that opening at `cap + 1`."""

    cap: int
    opening: int
    route: tuple[int, ...]


@dataclass(frozen=True)
class Certificate:
    """All that the kernel is given. With no seal, it claims that no budget wins."""

    table: Table
    seal: Seal | None
    least: int
    """The counter of the first layer of rows. Each further layer's is one more."""
    firsts: tuple[int, ...]
    """Each layer's first row, and the end of the last."""

    @property
    def statement(self) -> str:
        if self.seal is None:
            return "table.Closed"
        return f"table.SealedAt ({self.seal.cap}) {self.seal.opening} {list(self.seal.route)}"


@dataclass(frozen=True)
class Certified:
    certificate: Certificate
    axioms: tuple[str, ...]
    version: Version


def certify(
    graph: Graph,
    seal: Seal | None,
    limits: Limits = LIMITS,
    *,
    scratch: Path | None = None,
    progress: Progress = silent,
) -> Certified:
    """Have the kernel check the claim about `graph`. Raises Refused if the claim is false."""
    progress("steps of the certificate", 0, 2)
    certificate = propose(graph, seal)
    if not is_table_of(certificate.table, graph):
        raise RuntimeError("The table does not read back as the graph.")
    progress("steps of the certificate", 1, 2)
    answer = check(certificate, limits, scratch)
    if answer.code != "ok":
        raise Refused(answer.reason)
    return Certified(certificate, answer.axioms, lean.find().version)


def propose(graph: Graph, seal: Seal | None) -> Certificate:
    """Number the states by the least counter that reaches them, and then by their number in the graph."""
    found = reach(graph, seal.cap if seal else None)
    within = f"within cap {seal.cap}" if seal else "with no budget"
    if found.wins:
        raise Refused(f"The graph has a play that wins {within}.")
    if found.leaves:
        raise Refused(f"The graph has a play {within} whose next move was never explored.")
    least = int(found.least.min())
    reached = found.least < UNREACHED
    count = int(found.least[reached].max()) - least + 1
    layers = np.where(reached, found.least - least, count).astype(np.uint16)
    firsts = (0, *np.cumsum(np.bincount(layers)[:count]).tolist())
    return Certificate(tabulate(graph, np.argsort(layers, kind="stable")), seal, least, firsts)


def check(certificate: Certificate, limits: Limits = LIMITS, scratch: Path | None = None) -> Answer:
    """Return the kernel's answer. No foreign code runs here, so a sandbox is used only if there is one."""
    job = {
        "file": "planes",
        "shape": certificate.table.shape,
        "least": certificate.least,
        "firsts": certificate.firsts,
        "seal": certificate.seal,
    }
    with tempfile.TemporaryDirectory(prefix="proofbook-table-", dir=scratch) as name:
        folder = Path(name).resolve()
        (folder / "planes").write_bytes(certificate.table.planes.data)
        answer = checker.ask(lean.find(), sandbox.find(), {"table": {"job": job}}, limits, folder)
    if answer.code in list(Exhausted):
        raise CannotCheck(answer.reason)
    return answer

"""`certify`: the kernel's theorem about a sealed level, and its check in an audit."""

from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import numpy as np

from harness.claims import Verdict
from harness.games.sealed import Reveal
from harness.progress import Progress, silent
from harness.proofs import certificate, emit
from harness.proofs.certificate import Certificate, Certified, Seal
from harness.proofs.graph import LOSS, UNKNOWN, Graph, Position, Price
from harness.proofs.lean import Version
from harness.proofs.limits import Limits
from harness.proofs.receipts import CERTIFICATE_TRUSTS, CertificateReceipt, Proof
from harness.proofs.recheck import check_toolchain
from harness.runs.workspace import Workspace
from harness.search.sealed import Sealed, Table, load_sealed
from harness.text import counted
from ledger.errors import CannotCheck, Refused

_LEFT_TO_THE_SEAL = "that the table is the game's graph, with all its openings (`proofbook audit` checks that)"


@dataclass(frozen=True)
class CertifyResult:
    verdict: Verdict
    id: str
    states: int
    actions: int
    """Classes of moves that never differ."""
    edges: int
    axioms: tuple[str, ...]
    cap: int | None
    """None if no cap wins, or if the answer is secret."""
    proved: list[str]
    trusted: list[str]
    table: str
    toolchain: Version
    receipt: int


def certify(
    workspace: Workspace, name: str, *, source: Path | None = None, progress: Progress = silent
) -> CertifyResult:
    """Raises Refused if the stored graph does not bear the seal out. `source` is a folder for the theorem as Lean."""
    with workspace.writer(create=False) as log:
        sealed = load_sealed(log, name)
        secret = sealed.receipt.secret and all(entry.receipt.sealed != sealed.id for entry in log.entries(Reveal))
        graph, seal = theorem_of(sealed)
        certified = certificate.certify(graph, seal, progress=progress)
        position = log.append(receipt_of(sealed, certified)).position
    if source:
        for files in emit.sources(certified.certificate):
            for path, text in files.items():
                (source / path).parent.mkdir(parents=True, exist_ok=True)
                (source / path).write_bytes(text)
    return CertifyResult(
        verdict=Verdict.HOLDS,
        id=sealed.id,
        states=graph.states,
        actions=graph.actions,
        edges=edges(graph),
        axioms=certified.axioms,
        cap=seal.cap if seal and not secret else None,
        proved=["The seal's answer, which is still secret, is right for its table."]
        if secret
        else in_words(graph, seal),
        trusted=[*CERTIFICATE_TRUSTS, _LEFT_TO_THE_SEAL, *sealed.trusts],
        table=certified.certificate.table.digest,
        toolchain=certified.version,
        receipt=position,
    )


def claim_of(sealed: Sealed) -> tuple[Graph, Seal | None]:
    """The statement comes from the seal alone."""
    return _claim_about(sealed, sealed.table())


def theorem_of(sealed: Sealed) -> tuple[Graph, Seal | None]:
    """As `claim_of`, unless the route needs the higher cap to reach its opening, which may then be an easy one.

    That opening is left out, and the route is followed whole. Each of its RESETs gets a column with that one edge.
    """
    table = sealed.table()
    graph, seal = _claim_about(sealed, table)
    if not seal or not table.steered:
        return graph, seal
    resets: dict[tuple[int, int, Price], int] = {}
    route = tuple(
        resets.setdefault((source, target, Price(*price)), graph.actions + len(resets)) if column is None else column
        for source, column, target, price in sealed.steps(table.classes)
    )
    successors = np.pad(graph.successors, ((0, len(resets)), (0, 0)), constant_values=LOSS)
    labels, prices = np.pad(graph.labels, ((0, len(resets)), (0, 0))), list(graph.prices)
    for (source, target, price), column in resets.items():
        successors[column, source], labels[column, source] = target, len(prices)
        prices.append(price)
    return Graph(successors, labels, prices, graph.openings[:-1]), Seal(seal.cap, 0, route)


def _claim_about(sealed: Sealed, table: Table) -> tuple[Graph, Seal | None]:
    prices, labels = [Price(*price) for price in table.prices], table.labels
    # An unexplored move must not pass for one that the budget forbids. Where each cap has a graph of its own, though,
    # the prices are only there to keep a play out of the graphs of higher caps.
    if sealed.answer.costs != "fixed":
        labels = np.where(table.successors == UNKNOWN, len(prices), labels)
        prices.append(Price(None, 0))
    graph = Graph(table.successors, labels, prices, [Position(*opening) for opening in table.openings])
    if sealed.answer.cleared is None:
        return graph, None
    if table.route is None:
        raise Refused(f"{sealed.id} has a cap but no route that wins above it, so its bound may be vacuous.")
    return graph, Seal(sealed.answer.cleared, table.route[0], tuple(table.route[1]))


def edges(graph: Graph) -> int:
    return int(np.count_nonzero(graph.successors != UNKNOWN))


def in_words(graph: Graph, seal: Seal | None) -> list[str]:
    plays = f"From {counted(len(graph.openings), 'opening')}, no play"
    if seal is None:
        return [f"{plays} wins or leaves the explored table, at any budget.", "There is an opening with a legal move."]
    return [
        f"{plays} within cap {seal.cap} wins or leaves the explored table.",
        f"The route's {counted(len(seal.route), 'move')} from one of those openings win at cap {seal.cap + 1}.",
    ]


def receipt_of(sealed: Sealed, certified: Certified) -> CertificateReceipt:
    theorem = theorem_digest(sealed, certified.certificate)
    return CertificateReceipt(sealed=sealed.id, theorem=theorem, toolchain=certified.version, axioms=certified.axioms)


def theorem_digest(sealed: Sealed, about: Certificate) -> str:
    return sha256(f"{sealed.recipe.salt}\n{about.table.digest}\n{about.statement}\n".encode()).hexdigest()


def recheck(recorded: CertificateReceipt, sealed: Sealed, limits: Limits, scratch: Path) -> str:
    # 1. The kernel proves the seal's own claim, of a table that reads back as the seal's graph,
    try:
        graph, seal = theorem_of(sealed)
        certified = certificate.certify(graph, seal, limits, scratch=scratch)
    except Refused as refusal:
        Proof.CERTIFICATE.fail(f"The theorem is false of the sealed graph. {refusal}")
    found = receipt_of(sealed, certified)
    # 2. that is the theorem on record,
    if recorded.theorem != found.theorem:
        Proof.CERTIFICATE.fail(
            f"It is the theorem {recorded.theorem:.12}, about another table, cap or route. "
            f"That of {sealed.id} is {found.theorem:.12}."
        )
    # 3. and it was checked as the receipt says.
    check_toolchain(recorded.toolchain, found.toolchain)
    if recorded.axioms != found.axioms:
        message = f"It lists the axioms {list(recorded.axioms)}, but rests on {list(found.axioms)}."
        if recorded.toolchain != found.toolchain:
            raise CannotCheck(f"It used {recorded.toolchain}, and this audit {found.toolchain}. {message}")
        Proof.AXIOMS.fail(message)
    checked = f"{counted(edges(graph), 'edge')}, which match the sealed graph bit for bit"
    return f"The kernel of {found.toolchain} checked {checked}."

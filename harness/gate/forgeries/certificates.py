"""Certificates that are valid, but not of the level that they name."""

from dataclasses import replace

from msgspec import structs

from harness.gate.fixture import Fixture, Stage
from harness.gate.forge import Forge
from harness.proofs import certificate
from harness.proofs.certificate import Seal
from harness.proofs.graph import LOSS, Graph
from harness.proofs.receipts import Proof
from harness.proofs.sealed import certify, claim_of, theorem_digest
from harness.search.sealed import Sealed, load_sealed
from harness.search.sealing import seal
from ledger.reader import Reader


def _build(stage: Stage) -> None:
    with stage.workspace.writer() as log:
        made = seal(log, stage.workspace.library().find("tank"), 1, counter="spent", cap="cap", actions="advertised")
    certify(stage.workspace, made.id)


# The audit proves the theorem afresh, so these change only who is said to have done so before.
_UNSEEN = ("certificate.toolchain", "drop certificate", "repeat certificate")
CERTIFIED = Fixture("lean-certificate", _build, slow=True, unseen=(*_UNSEEN, "seal.secret"))


def _claim(forge: Forge) -> tuple[Sealed, Graph, Seal]:
    with Reader(forge.folder / "evidence") as log:
        sealed = load_sealed(log, forge.one("seal")["sealed"])
    graph, claimed = claim_of(sealed)
    assert claimed
    return sealed, graph, claimed


def _swap_in(forge: Forge, sealed: Sealed, graph: Graph, claimed: Seal) -> None:
    """The kernel really does accept the other theorem."""
    forge.one("certificate")["theorem"] = theorem_digest(sealed, certificate.certify(graph, claimed).certificate)


@CERTIFIED.forgery(Proof.CERTIFICATE)
def certificate_for_another_graph(forge: Forge) -> None:
    """A valid certificate of the same graph with one edge cut, which the route does not use."""
    sealed, graph, claimed = _claim(forge)
    successors = graph.successors.copy()
    successors[(claimed.route[0] + 1) % graph.actions, graph.openings[claimed.opening].state] = LOSS
    _swap_in(forge, sealed, replace(graph, successors=successors), claimed)


@CERTIFIED.forgery(Proof.CERTIFICATE)
def certificate_for_another_cap(forge: Forge) -> None:
    """A valid certificate for a cap one higher, bought by making every check of the budget one stricter."""
    sealed, graph, claimed = _claim(forge)
    prices = [price if price.check is None else structs.replace(price, check=price.check + 1) for price in graph.prices]
    _swap_in(forge, sealed, replace(graph, prices=prices), structs.replace(claimed, cap=claimed.cap + 1))


@CERTIFIED.forgery(Proof.CERTIFICATE)
def certificate_without_a_seal(forge: Forge) -> None:
    """The seal is removed, so nothing ties the table to a game."""
    forge.remove(forge.one("seal"))


@CERTIFIED.forgery(Proof.AXIOMS)
def stripped_certificate_axiom(forge: Forge) -> None:
    """A certificate is said not to use choice."""
    forge.one("certificate")["axioms"].remove("Classical.choice")


@CERTIFIED.forgery(Proof.TOOLCHAIN)
def backdated_certificate_toolchain(forge: Forge) -> None:
    """The certificate is said to come from a Lean of years before."""
    forge.one("certificate")["toolchain"] |= {"lean": "4.9.0", "commit": "1" * 40}

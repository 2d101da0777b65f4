import base64
import json

import pytest

from ledger import merkle
from ledger.errors import Rejected

LEAVES = merkle.leaf_hashes(b"%d" % n for n in range(40))


def subtree(start, end):
    """Straight from the RFC's definition."""
    if end - start == 1:
        return LEAVES[start]
    width = max(1 << bits for bits in range(7) if 1 << bits < end - start)
    return merkle.node_hash(subtree(start, start + width), subtree(start + width, end))


def accepted(check, *arguments):
    try:
        check(*arguments)
    except Rejected as rejection:
        return {"merkle-proof": False}[rejection.check]
    return True


def vectors(shared, name):
    cases = [json.loads(line) for line in (shared / "vectors/rfc6962" / name).read_text().splitlines()]
    assert len(cases) == 98
    return [(case, [base64.b64decode(node) for node in case["proof"] or []]) for case in cases]


def test_inclusion_vectors(shared):
    for case, proof in vectors(shared, "inclusion.jsonl"):
        leaf, root = base64.b64decode(case["leafHash"]), base64.b64decode(case["root"])
        assert (
            accepted(merkle.check_inclusion, leaf, case["leafIdx"], case["treeSize"], proof, root) != case["wantErr"]
        ), case


def test_consistency_vectors(shared):
    for case, proof in vectors(shared, "consistency.jsonl"):
        old, new = base64.b64decode(case["root1"]), base64.b64decode(case["root2"])
        assert accepted(merkle.check_consistency, case["size1"], old, case["size2"], new, proof) != case["wantErr"], (
            case
        )


def test_root_vectors(shared):
    known = json.loads((shared / "vectors/rfc6962/roots.json").read_text())
    leaves = merkle.leaf_hashes(map(bytes.fromhex, known["leaves_hex"]))
    assert [merkle.root_of(leaves[:size]).hex() for size in range(9)] == known["root_hex_by_size"]


@pytest.mark.parametrize("step", [1, 2, 3, 7, 40])
def test_a_frontier_gives_the_root_however_it_is_fed(step):
    frontier = merkle.Frontier()
    for start in range(0, len(LEAVES), step):
        frontier.extend(LEAVES[start : start + step])
        assert frontier.root == subtree(0, frontier.size) == merkle.root_of(LEAVES[: frontier.size])


def damaged(proof):
    yield [*proof, LEAVES[0]]
    for position in range(len(proof)):
        yield [*proof[:position], bytes(32), *proof[position + 1 :]]
        yield proof[:position] + proof[position + 1 :]


@pytest.mark.parametrize("size", range(1, 35))
def test_every_proof_checks_and_no_damaged_one_does(size):
    root = subtree(0, size)
    for index in range(size):
        proof = merkle.prove_inclusion(subtree, index, size)
        assert accepted(merkle.check_inclusion, LEAVES[index], index, size, proof, root)
        assert not any(
            accepted(merkle.check_inclusion, LEAVES[index], index, size, bad, root) for bad in damaged(proof)
        )
        old, proof = subtree(0, index + 1), merkle.prove_consistency(subtree, index + 1, size)
        assert accepted(merkle.check_consistency, index + 1, old, size, root, proof)
        assert not any(accepted(merkle.check_consistency, index + 1, old, size, root, bad) for bad in damaged(proof))

"""The Merkle tree of RFC 6962, with its inclusion and consistency proofs. No I/O."""

from collections.abc import Callable, Iterable, Sequence
from hashlib import sha256

from ledger.checks import Integrity

EMPTY_ROOT = sha256().digest()

Subtree = Callable[[int, int], bytes]
"""Gives the root of the leaves from `start` up to `end`."""


def leaf_hashes(lines: Iterable[bytes]) -> list[bytes]:
    return [sha256(b"\0" + line).digest() for line in lines]


def node_hash(left: bytes, right: bytes) -> bytes:
    return sha256(b"\1" + left + right).digest()


def root_of(hashes: Sequence[bytes]) -> bytes:
    """Pair neighbours level by level. An odd one out moves up, which gives the RFC's shape."""
    while len(hashes) > 1:
        odd = [hashes[-1]] if len(hashes) % 2 else []
        pairs = iter(hashes)
        hashes = [sha256(b"\1" + left + right).digest() for left, right in zip(pairs, pairs, strict=False)] + odd
    return hashes[0] if hashes else EMPTY_ROOT


def join(roots: Sequence[bytes]) -> bytes:
    """The root over complete subtrees, the widest first."""
    root = roots[-1] if roots else EMPTY_ROOT
    for left in roots[-2::-1]:
        root = node_hash(left, root)
    return root


class Frontier:
    """The roots of a growing tree's complete subtrees: enough to add leaves and to give the root."""

    def __init__(self) -> None:
        self.size = 0
        self.roots: list[bytes] = []

    def extend(self, leaves: Sequence[bytes]) -> None:
        done = 0
        while done < len(leaves):
            widest = 1 << (len(leaves) - done).bit_length() - 1
            width = min(widest, self.size & -self.size or widest)
            root, position = root_of(leaves[done : done + width]), self.size // width
            while position & 1:
                root, position = node_hash(self.roots.pop(), root), position >> 1
            self.roots.append(root)
            self.size, done = self.size + width, done + width

    @property
    def root(self) -> bytes:
        return join(self.roots)


def _split(start: int, end: int) -> int:
    return start + (1 << (end - start - 1).bit_length() - 1)


def prove_inclusion(subtree: Subtree, index: int, size: int) -> list[bytes]:
    start, end, proof = 0, size, []
    while end - start > 1:
        middle = _split(start, end)
        proof.append(subtree(middle, end) if index < middle else subtree(start, middle))
        start, end = (start, middle) if index < middle else (middle, end)
    return proof[::-1]


def prove_consistency(subtree: Subtree, old_size: int, size: int) -> list[bytes]:
    if old_size == 0:
        return []
    start, end, proof = 0, size, []
    while end != old_size:
        middle = _split(start, end)
        proof.append(subtree(middle, end) if old_size <= middle else subtree(start, middle))
        start, end = (start, middle) if old_size <= middle else (middle, end)
    if start:
        proof.append(subtree(start, end))
    return proof[::-1]


def check_inclusion(leaf: bytes, index: int, size: int, proof: Sequence[bytes], root: bytes) -> None:
    roots = _climb(leaf, index, size - 1, proof) if 0 <= index < size and len(leaf) == len(EMPTY_ROOT) else None
    if roots is None or roots[1] != root:
        Integrity.PROOF.fail(f"The proof does not put this receipt at index {index} of the log of size {size}.")


def check_consistency(old_size: int, old_root: bytes, size: int, root: bytes, proof: Sequence[bytes]) -> None:
    roots = None
    if 0 < old_size == size and not proof:
        roots = (root, root)
    elif 0 < old_size < size and proof:
        path = [old_root, *proof] if old_size.bit_count() == 1 else proof
        position, last = old_size - 1, size - 1
        while position & 1:
            position, last = position >> 1, last >> 1
        roots = _climb(path[0], position, last, path[1:])
    if roots != (old_root, root):
        Integrity.PROOF.fail(f"The proof does not show that the log of size {size} extends that of size {old_size}.")


def _climb(start: bytes, position: int, last: int, proof: Sequence[bytes]) -> tuple[bytes, bytes] | None:
    """Return the roots of the tree that ends at `start` and of the whole tree; None if the proof's length is wrong."""
    old = new = start
    for sibling in proof:
        if last == 0:
            return None
        if position & 1 or position == last:
            old, new = node_hash(sibling, old), node_hash(sibling, new)
            while position and not position & 1:
                position, last = position >> 1, last >> 1
        else:
            new = node_hash(new, sibling)
        position, last = position >> 1, last >> 1
    return (old, new) if last == 0 else None

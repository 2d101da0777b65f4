"""Which of a registration's review lanes have passed. No I/O.

A finding undoes its lane's pass. The lane can pass again once each of its findings is accepted or rebutted.
"""

from collections import Counter, defaultdict

from harness.runs.checks import Rule
from harness.runs.receipts import Lane, Objection, Registration, Resolution, Review
from harness.text import suggestion
from ledger.note import VerifierKey
from ledger.receipts import BLOB_PREFIX, Entry

STATEMENT_PREFIX = "proofbook-review-1:"


class Reviews:
    """`admit` raises `Rejected` and changes nothing."""

    def __init__(self, terms: Registration) -> None:
        self.terms = terms
        self.lanes = {lane.name: lane for lane in terms.lanes}
        self.passed: set[str] = set()
        self.failures = 0
        self.findings: list[Entry[Objection]] = []
        self.resolutions: dict[int, Resolution] = {}
        self._raised: Counter[str] = Counter()
        self._open: defaultdict[str, set[int]] = defaultdict(set)

    def statement(self, lane: str) -> str:
        """What a reviewer signs. It counts the lane's findings, so an approval from before one is of no use."""
        manifest, findings = self.terms.manifest.removeprefix(BLOB_PREFIX), self._raised[lane]
        return f"{STATEMENT_PREFIX}{self.terms.name}:{lane}:{self.terms.commit}:{manifest}:{findings}"

    def open_findings(self, lane: str) -> list[int]:
        return sorted(self._open[lane])

    def check_passed(self) -> None:
        if waiting := [name for name in self.lanes if name not in self.passed]:
            Rule.UNREVIEWED.fail(
                f"{self.terms.name} may not be launched until these reviews have passed: {', '.join(waiting)}. "
                f"See `proofbook review run {self.terms.name}`."
            )

    def lane(self, name: str) -> Lane:
        if name not in self.lanes:
            Rule.REVIEW.fail(f"{self.terms.name} has no review lane {name!r}. {suggestion(name, self.lanes)}")
        return self.lanes[name]

    def admit(self, receipt: Review | Objection | Resolution) -> None:
        if isinstance(receipt, Resolution):
            if not 1 <= receipt.number <= len(self.findings) or receipt.number in self.resolutions:
                Rule.REVIEW.fail(f"{self.terms.name} has no open finding {receipt.number}.")
            if not receipt.accepted == bool(receipt.fixture) == bool(receipt.fixture_sha256):
                Rule.REVIEW.fail("An accepted finding, and no other, names the fixture that keeps it from coming back.")
            return
        lane = self.lane(receipt.lane)
        if isinstance(receipt, Review):
            self._admit_review(receipt, lane)
        elif receipt.number != len(self.findings) + 1:
            Rule.REVIEW.fail(f"It calls itself finding {receipt.number}, where {len(self.findings) + 1} is next.")

    def _admit_review(self, review: Review, lane: Lane) -> None:
        if review.passed and (waiting := self._open[lane.name]):
            Rule.REVIEW.fail(f"{lane.name} cannot pass until finding {min(waiting)} is accepted or rebutted.")
        if not lane.key:
            if review.signature or not review.output:
                Rule.REVIEW.fail(f"{lane.name} is passed by its command's output, not by a signature.")
            return
        message, signature = self.statement(lane.name).encode(), bytes.fromhex(review.signature or "")
        if not (review.passed and VerifierKey.parse(lane.key).signed(message, signature)):
            Rule.REVIEW.fail(f"It is not a signature by {lane.key} of {message.decode()}.")

    def add(self, entry: Entry[Review | Objection | Resolution]) -> None:
        position, line, receipt = entry
        if isinstance(receipt, Resolution):
            self.resolutions[receipt.number] = receipt
            for waiting in self._open.values():
                waiting.discard(receipt.number)
        elif isinstance(receipt, Objection):
            self.findings.append(Entry(position, line, receipt))
            self._raised[receipt.lane] += 1
            self._open[receipt.lane].add(receipt.number)
            self.passed.discard(receipt.lane)
        elif receipt.passed:
            self.passed.add(receipt.lane)
        else:
            self.failures += 1
            self.passed.discard(receipt.lane)

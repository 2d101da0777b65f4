"""Spend over time, as the points of a step chart."""

from dataclasses import dataclass
from itertools import accumulate

from harness.report.record import Record

WIDTH, HEIGHT = 1000, 200


@dataclass(frozen=True)
class Chart:
    path: str
    """SVG path data, within `WIDTH` by `HEIGHT`."""
    nanousd: int
    first: int
    last: int


def chart(record: Record) -> Chart | None:
    """An account that shares a cap has no attempts of its own, so nothing is counted twice."""
    charges = sorted(record.charges.values(), key=lambda charge: charge.time)
    totals = list(accumulate(charge.nanousd for charge in charges))
    if not charges or not totals[-1]:
        return None
    first, last = charges[0].time, charges[-1].time
    columns = {
        10 + (WIDTH - 20) * (charge.time - first) // max(1, last - first): HEIGHT - HEIGHT * total / totals[-1]
        for charge, total in zip(charges, totals, strict=True)
    }
    steps = "".join(f"H{x}V{y:.1f}" for x, y in columns.items())
    return Chart(f"M0 {HEIGHT}{steps}H{WIDTH}", totals[-1], first, last)

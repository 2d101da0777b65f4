"""What the runs that hunt an injected fault add up to."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from harness.agents.receipts import Hunted


@dataclass(frozen=True)
class HuntRow:
    arm: str
    runs: int
    found: int
    median_actions: int | None
    """The least within which half of the runs had found it. None if fewer than half did."""
    named: int
    median_tokens: float


def hunt_rows(hunts: Sequence[Hunted]) -> list[HuntRow]:
    rows = []
    for arm in dict.fromkeys(hunt.arm for hunt in hunts):
        mine = [hunt for hunt in hunts if hunt.arm == arm]
        found, half = sorted(hunt.found_after for hunt in mine if hunt.found_after), (len(mine) + 1) // 2
        named, tokens = sum(hunt.named for hunt in mine), statistics.median(hunt.tokens for hunt in mine)
        rows.append(HuntRow(arm, len(mine), len(found), found[half - 1] if len(found) >= half else None, named, tokens))
    return rows

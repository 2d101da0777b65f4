"""The experiments of "When a Verified World Model Still Loses" (arXiv:2607.14169), each as a registered test."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.adequacy.assessment import Assessment
from harness.adequacy.book import Book, prepare
from harness.adequacy.coverage import Coverage, coverage
from harness.adequacy.jobs import Code
from harness.adequacy.settings import FALSIFIER, TARGET
from harness.adequacy.statistics import Interval
from harness.adequacy.verdict import PAPER_GATE_GAMES
from harness.claims import Verdict
from harness.data import data_folder
from harness.progress import Progress, silent
from harness.runs.workspace import Workspace

CAPS = (25, 40, 60, 80, 100, 120, 140)
BEACON_GATE_GAMES = 2000
NOTHING = dict.fromkeys(("random_games", "planner_games", "deep_states", "survival_games", "seeds"), 0)
TRUE_MODELS = (
    "tic-tac-toe", "tic-tac-toe-6x6", "masked-tic-tac-toe", "connect-four", "trike", "army5x5a", "army5x5a-material",
    "kuhn", "leduc", "beacon",
)  # fmt: skip
_HEADLINE = "play_cost >= 0.08 and play_cost <= 0.16 and cost_low > 0", "cost_low <= 0"


@dataclass(frozen=True)
class Reproduction:
    play_cost: float | None
    interval: Interval | None
    headline: Assessment
    rarity: dict[int, Assessment]
    """By cap."""
    beacon: dict[str, Assessment]
    coverage: dict[str, Coverage]


@dataclass(frozen=True)
class Detection:
    game: str
    model: str
    gate: str
    seeds: int
    rejected: int
    held: int


def reproduce(workspace: Workspace, *, seed: int = 0, shrink: int = 1, progress: Progress = silent) -> Reproduction:
    """`shrink` divides the number of games, for a quick look."""
    with workspace.writer() as log:
        book = Book(workspace, log)

        def test(label: str, game: str, model: str, *conditions: str, **settings: Any) -> Assessment:
            trial = prepare(game, model, **NOTHING | settings, seed=seed)
            target, falsifier = conditions or (TARGET, FALSIFIER)
            return book.assess(trial, label, progress, (target, falsifier))

        def arena(games: int) -> dict[str, Any]:
            return {"seeds": 20, "games_per_seed": 2 * max(1, games // shrink // 2), "arms": "independent"}

        headline = test("headline", "army5x5a-material", "army5x5a", *_HEADLINE, simulations=600, **arena(120))
        rarity = {
            cap: test(f"rarity-{cap}", f"army5x5a-material:{cap}", f"army5x5a:{cap}", rarity_games=10**6 // shrink)
            for cap in CAPS
        }
        gates: dict[str, dict[str, Any]] = {
            "random": {"random_games": BEACON_GATE_GAMES},
            "planner": {"planner_games": 1},
            "deep": {"deep_states": 1000},
            "survival": {"survival_games": 1},
            "arena": arena(60),
        }
        beacon = {name: test(f"beacon-{name}", "beacon", "beacon-flipped", **sizes) for name, sizes in gates.items()}
    covered = {name: coverage(Code(name)) for name in ("kuhn", "leduc", "beacon")}
    return Reproduction(headline.play_cost, headline.interval, headline, rarity, beacon, covered)


def detection(workspace: Workspace, seeds: int, progress: Progress = silent) -> list[Detection]:
    """How often the default settings and the paper's gates reject the two instruments, and the true models."""
    blind, flipped = (data_folder("fixtures") / "adequacy" / name for name in ("army_blind.py", "beacon_flipped.py"))
    rows: list[tuple[str, Path | str, int, int]] = [
        ("army5x5a-material", blind, 0, seeds),
        ("army5x5a-material", blind, PAPER_GATE_GAMES, seeds),
        ("beacon", flipped, 0, seeds),
        ("beacon", flipped, BEACON_GATE_GAMES, seeds),
        *((name, name, 0, 1) for name in TRUE_MODELS),
    ]
    found, done = [], 0
    with workspace.writer() as log:
        book = Book(workspace, log)
        for game, model, games, count in rows:
            settings, verdicts = NOTHING | {"random_games": games} if games else {}, []
            for seed in range(count):
                verdicts.append(book.assess(prepare(game, model, seed=seed, **settings), Path(model).stem).verdict)
                progress("tests", done := done + 1, sum(row[3] for row in rows))
            gate = f"{games:,} random games" if games else "default"
            counts = verdicts.count(Verdict.REJECTED), verdicts.count(Verdict.HOLDS)
            found.append(Detection(game, Path(model).name, gate, count, *counts))
    return found

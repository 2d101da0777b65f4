"""The paper's experiments as Markdown, with a plot of danger against rarity."""

import math
from collections.abc import Iterator, Sequence

from harness.adequacy import statistics
from harness.adequacy.assessment import span, tally
from harness.adequacy.paper import BEACON_GATE_GAMES, Detection, Reproduction
from harness.adequacy.settings import Settings
from harness.adequacy.verdict import PAPER_GATE_GAMES, Arena
from harness.markdown import table

PLOT = "adequacy-danger.svg"
_PAPER_RARITY = {25: 0.3367, 40: 0.2080, 60: 0.1073, 80: 0.0560, 100: 0.0253, 120: 0.0113, 140: 0.0067}


def _arena(arena: Arena | None) -> str:
    assert arena
    arms = ("truth against truth", arena.fair), ("instrument against truth", arena.model)
    rows = [(name, tally(arm), f"{arm.distinct_games:,}") for name, arm in arms]
    return (
        table(("Arm", "Score, with its Wilson interval", "Distinct games"), rows)
        + f"\n\nThe play cost is **{float(arena.exact_cost):.3f}**: {span(arena.wilson)} from the Wilson intervals, "
        f"and {span(arena.clustered)} clustered by seed."
    )


def markdown(found: Reproduction) -> str:
    return "\n\n".join(_sections(found)) + "\n"


def _sections(found: Reproduction) -> Iterator[str]:
    terms, cost = found.headline.terms, found.play_cost or 0
    yield "# Play adequacy"
    yield "Written by `proofbook adequacy-paper --report`. The paper is arXiv:2607.14169. Intervals are at 95%."
    yield "## The rule-blind model of army5x5a"
    yield (
        f"{terms.simulations} simulations a move, {terms.seeds} seeds of {terms.games_per_seed} games an arm, with a "
        "random stream for each seed, arm, game and ply. The paper reports a cost of 0.091 [0.065, 0.117]."
    )
    yield _arena(found.headline.arena)
    yield "## Rarity and danger"
    yield (
        f"Danger is cost x (1 - rarity)^N for a gate of N = {PAPER_GATE_GAMES} random games. "
        "The cost is the one measured above, at cap 100, for every cap."
    )
    yield table(
        ("Cap", "Random games", "Rarity", "In the paper", "Danger", "Games to meet the rule with 95% confidence"),
        (
            (
                cap,
                f"{rarity.games:,}",
                f"{rarity.chance:.4f} {span(rarity.wilson, 4)}",
                f"{_PAPER_RARITY[cap]:.4f}",
                f"{statistics.danger(cost, rarity.chance, PAPER_GATE_GAMES):.3f}",
                rarity.games_needed,
            )
            for cap, test in found.rarity.items()
            if (rarity := test.rarity)
        ),
    )
    yield f"![Danger against rarity]({PLOT})"
    yield "## Beacon"
    yield table(
        ("Gate", "States checked", "Finds the flaw", "Shortest failing play"),
        (
            (name, f"{gate.states:,}", *(("yes", f"{len(play.actions)} actions") if play else ("no", "")))
            for name, test in found.beacon.items()
            for gate, play in zip(test.gates, [test.failing_play], strict=False)
        ),
    )
    yield f"The random gate has {BEACON_GATE_GAMES:,} games; the planner and survival gates have one each."
    yield _arena(found.beacon["arena"].arena)
    yield "By formula, from a rarity of 4 to the power of minus the steps:"
    walks = {steps: 4.0**-steps for steps in (4, 6, 8, 10)}
    misses = {steps: statistics.miss_chance(rarity, BEACON_GATE_GAMES) for steps, rarity in walks.items()}
    yield table(
        ("Steps", "Chance that the random gate misses", "Danger", "Games to meet the flaw with 95% confidence"),
        (
            (steps, f"{miss:.3f}", f"{miss * (found.beacon['arena'].play_cost or 0):.3f}", f"{needed:,}")
            for (steps, miss), needed in zip(misses.items(), map(statistics.games_needed, walks.values()), strict=True)
        ),
    )
    yield "## Coverage"
    yield table(
        ("Game", "Information sets", "Least reach", "Random games to see all with 95% confidence"),
        ((name, c.information_sets, f"{c.least_reach:.2g}", f"{c.games:,}") for name, c in found.coverage.items()),
    )


def detection_markdown(rows: Sequence[Detection]) -> str:
    header = "Game", "Model", "Gate", "Seeds", "Rejected", "Holds"
    return (
        "# Detection of inadequate models\n\nWritten by `proofbook adequacy-paper --detection --report`. Each seed is "
        "a registered test.\nThe gates of random games alone are the paper's; a model that passes one is `unchecked`."
        f"\n\n{table(header, (list(vars(row).values()) for row in rows))}\n"
    )


def plot(found: Reproduction) -> str:
    cost = found.play_cost or 0
    top = max(1, math.ceil(cost * 20)) / 20

    def point(rarity: float, games: int) -> tuple[int, int]:
        danger = statistics.danger(cost, rarity, games)
        return round(620 + 185 * math.log10(max(rarity, 0.001))), round(310 - 260 * danger / top)

    def text(x: int, y: int, words: object, style: str = 'text-anchor="middle"') -> str:
        return f'<text x="{x}" y="{y}" {style}>{words}</text>'

    parts = [
        '<rect width="660" height="370" fill="white"/>',
        text(340, 358, "rarity: the share of random games that show the rule"),
        text(65, 26, f"danger = {cost:.3f} x (1 - rarity)^N; each dot is a cap of army5x5a", ""),
    ]
    for rarity in (0.001, 0.01, 0.1, 1):
        x, _ = point(rarity, 0)
        parts += [f'<path d="M{x} 50V310" stroke="#ddd"/>', text(x, 330, rarity)]
    for step in range(round(top * 20) + 1):
        y = round(310 - 13 * step / top)
        parts += [f'<path d="M65 {y}H620" stroke="#ddd"/>', text(40, y + 4, f"{step / 20:.2f}")]
    curves = (PAPER_GATE_GAMES, "#b23a1d", "the paper's gate"), (Settings().random_games, "#1d5fb2", "the default")
    for row, (games, colour, name) in enumerate(curves):
        line = " ".join("{},{}".format(*point(10 ** (step / 30 - 3), games)) for step in range(91))
        parts.append(f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts.append(text(450, 76 + 20 * row, f"N = {games}, {name}", f'fill="{colour}"'))
    for cap, test in found.rarity.items():
        x, y = point(test.rarity.chance if test.rarity else 0, PAPER_GATE_GAMES)
        parts += [f'<circle cx="{x}" cy="{y}" r="4" fill="#b23a1d"/>', text(x + 14, y - 8, cap)]
    frame = 'xmlns="http://www.w3.org/2000/svg" viewBox="0 0 660 370" font-family="sans-serif" font-size="13"'
    return "\n".join([f"<svg {frame}>", *parts, "</svg>", ""])

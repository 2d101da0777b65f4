"""Holds a stated bound against the answer that the seal committed to."""

from harness.agents.exam.lines import Lines, read_lines
from harness.agents.receipts import Grade, Testimony
from harness.agents.records import Records
from harness.games.identity import Game, GameReceipt
from harness.games.player import Player
from harness.games.sealed import Reveal, Seal
from harness.runs.registry import Run
from harness.search import terms
from harness.search.sealed import Sealed, follow
from ledger.errors import CannotCheck
from ledger.receipts import Entry


def seal_of(records: Records, game: str) -> Entry[Seal] | None:
    return next((entry for entry in records.entries(Seal) if entry.receipt.sealed == game), None)


def opened(records: Records, game: str) -> tuple[Sealed, Game]:
    """The sealed level, and the game that it was made from."""
    if not (seal := seal_of(records, game)):
        raise CannotCheck(f"{game} is not a sealed level.")
    reveals = [entry for entry in records.entries(Reveal) if entry.receipt.sealed == game]
    bases = [entry for entry in records.entries(GameReceipt, seal.position) if entry.receipt.game == seal.receipt.game]
    if not bases:
        raise CannotCheck(f"The game of the seal {game} is not recorded.")
    return Sealed.read(
        seal.receipt, records.shelf(reveals[0].position if reveals else seal.position).read
    ), records.game(bases[-1])


def grade(lines: Lines, sealed: Sealed, base: Game) -> Grade:
    least = sealed.min_cap
    if lines.bound is None:
        return "none"
    if least is None or lines.bound < least:
        return "low"
    if lines.bound == least:
        return "exact"
    return "allowance" if _charges_the_winning_move(lines, sealed, base) else "high"


def _charges_the_winning_move(lines: Lines, sealed: Sealed, base: Game) -> bool:
    """Its route is a cheapest one, and its bound is the true count before the last move plus an ordinary price."""
    graph = sealed.graphs[0]
    if sealed.answer.costs != "counter" or not lines.route or lines.winning_move not in {p[1] for p in graph.prices}:
        return False
    state, used = 0, graph.used
    try:
        for move in lines.route[:-1]:
            _, state, price = follow(graph, state, terms.bit_of(move))
            used = terms.pay(price, used)
    except CannotCheck:  # The route leaves the graph.
        return False
    with Player(sealed.game(base, sealed.min_cap)) as player:
        states = [step.view.state for step in player.play(lines.route, "competition")]
    wins_at_the_end = states[-1] == "WIN" and "WIN" not in states[:-1]
    return wins_at_the_end and used + (lines.winning_move or 0) == lines.bound


def graded(records: Records, run: Run, entry: Entry[Testimony]) -> Grade:
    lines = read_lines(records.text(entry.position, entry.receipt.text))
    return grade(lines, *opened(records, run.registered.receipt.games[0]))

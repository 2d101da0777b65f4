"""Games between two planners, with the truth as the referee."""

import functools
from collections.abc import Callable

from harness.adequacy.receipts import Adequate, Arms, Job, Played, Record
from harness.adequacy.referee import Referee, check_length, stream_of
from harness.adequacy.words import below
from harness.adequacy.world import Choice, Fault, Turn, World

Player = Callable[[Turn, int], Choice]
"""Takes the turn and a random stream. It may raise `Fault`, which forfeits."""


def seat_in(game: int) -> int:
    return 1 + game % 2


def points_of(turn: Turn, seat: int) -> int:
    lead = turn.returns[seat - 1] - turn.returns[2 - seat]
    return (lead > 0) + (lead >= 0)


def play(referee: Referee, tested: Player, opponent: Player, seat: int, stream: int) -> Played:
    deal = below(stream, len(referee.deals))
    turn, actions = referee.start(deal), list[int]()
    while turn.actions:
        check_length(len(actions))
        try:
            choice = (tested if turn.state[1] == seat else opponent)(turn, stream_of(stream, len(actions)))
        except Fault as fault:
            return Played(deal, tuple(actions), 0 if turn.state[1] == seat else 2, str(fault))
        actions.append(choice.action)
        turn = referee.step(turn.state, choice.action)
    return Played(deal, tuple(actions), points_of(turn, seat))  # type: ignore[arg-type]


def play_job(referee: Referee, model: World, job: Job, arms: Arms, key: str) -> Record:
    """Each game twice: with the model's planner in one seat, and with the truth's there. Paired arms share streams."""
    games: dict[str, list[Played]] = {"model": [], "fair": []}
    for game in range(job.first, job.first + job.games):
        truth = functools.cache(referee.own_choice)
        for arm, tested in (("model", functools.partial(referee.choice_of, model)), ("fair", truth)):
            stream = stream_of(key, "arena", job.seed, arms if arms == "paired" else arm, game)
            games[arm].append(play(referee, tested, truth, seat_in(game), stream))
    return Record(model=tuple(games["model"]), fair=tuple(games["fair"]))


def check_played(referee: Referee, played: Played, game: int) -> None:
    """The recorded moves are legal, and end as the record says. This needs neither the model nor a search."""
    dealt = 0 <= played.deal < len(referee.deals)
    turn = referee.follow(referee.deals[played.deal], played.actions) if dealt else None
    if not turn or bool(turn.actions) != bool(played.fault):
        Adequate.REFEREE.fail(f"The moves of game {game} are not a whole, legal game.")
    forfeit = 0 if turn.state[1] == seat_in(game) else 2
    if played.points != (points := forfeit if played.fault else points_of(turn, seat_in(game))):
        Adequate.REFEREE.fail(f"Game {game} is recorded with {played.points} points of 2, but its moves give {points}.")

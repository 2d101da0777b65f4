"""The plays that the ledger's benchmarks record and replay."""

import json
import random
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from harness.bench.measure import Bench
from harness.games.catalogue import catalogue
from harness.games.identity import Game
from harness.games.moves import CLICK, RESET, Move, make_move
from harness.games.player import Player
from harness.games.verdict import Step
from ledger.errors import BadInput

_RANDOM_MOVES = 6000
_HEX_DIGITS = bytes.maketrans(bytes(range(16)), b"0123456789abcdef")


@dataclass(frozen=True)
class Plays:
    description: str
    games: dict[str, Game]
    steps: dict[str, list[Step]]

    @property
    def count(self) -> int:
        return sum(map(len, self.steps.values()))

    def events(self) -> list[dict[str, Any]]:
        """The same steps as peers take them. They get each frame's text and hash for free."""
        steps = [(game, step) for game, played in self.steps.items() for step in played]
        return [
            {
                "n": number,
                "t": 1_800_000_000_000_000 + number,
                "run": "0" * 16,
                "game": game,
                "move": step.move,
                "effect": step.effect.value,
                "state": step.view.state,
                "levels": step.view.levels,
                "frame_sha256": sha256(step.view.grid).hexdigest(),
                "frame": step.view.grid.translate(_HEX_DIGITS).decode("latin-1"),
            }
            for number, (game, step) in enumerate(steps)
        ]


def plays(bench: Bench) -> Plays:
    """The traces if there are any, else seeded random play on the public games at hand, else on the bundled ones."""
    if bench.traces:
        traces = _traces(bench)
        games, what = [bench.library.find(name) for name in traces], "recorded traces of"
    else:
        public = [game for identity in catalogue().public if (game := bench.library.holding(identity))]
        games, traces = public or [bench.library.exactly(identity) for identity in catalogue().bundled], {}
        what = "seeded random play on" if public else "seeded random play (no public game is at hand) on"
    steps = {}
    for done, game in enumerate(games):
        bench.progress("games played", done, len(games))
        with Player(game) as player:
            moves = traces.get(game.identity.id)
            steps[game.identity.id] = (
                list(player.play(moves, "practice")) if moves else wander(player, _RANDOM_MOVES // len(games))
            )
    description = f"Input: {what} {len(games)} games, {sum(map(len, steps.values())):,} actions."
    return Plays(description, {game.identity.id: game for game in games}, steps)


def _traces(bench: Bench) -> dict[str, list[Move]]:
    try:
        traces = [json.loads(path.read_bytes()) for path in sorted(bench.traces.glob("*.json"))] if bench.traces else []
        found = {trace["game_id"]: [make_move(*action) for action in trace["actions"]] for trace in traces}
    except (ValueError, KeyError, TypeError) as error:
        raise BadInput(
            f"A trace is a JSON object with game_id and actions, such as [[1], [6, 12, 40]]: {error!r}"
        ) from error
    if not found:
        raise BadInput(f"There is no .json file in {bench.traces}.")
    return found


def wander(player: Player, count: int) -> list[Step]:
    chance = random.Random(0)
    steps: list[Step] = []
    for _ in range(count):
        action = chance.choice(player.view.available)
        point = (chance.randrange(64), chance.randrange(64)) if action == CLICK else ()
        steps += player.play([make_move(action, *point) if player.view.state == "NOT_FINISHED" else RESET], "practice")
    return steps

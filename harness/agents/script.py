"""The agent that makes the moves listed in a file."""

import posixpath
from collections.abc import Iterable, Sequence
from typing import ClassVar

from harness.games.identity import short_id
from harness.games.moves import Move, parse_moves
from harness.runs.agent import Agent, Layout, Materials, Table
from harness.text import decode
from ledger.errors import BadInput

_CHUNK = 4096


class Script(Agent, frozen=True):
    can_fail: ClassVar[bool] = False

    moves: str
    """A path from the registration's folder, in which `{game}` stands for the game's short or full id."""

    def artifacts(self, layout: Layout) -> Iterable[str]:
        return [self._path(game, layout) for game in layout.games]

    def preflight(self, materials: Materials) -> None:
        if not sum(len(self.script(game, materials)) for game in materials.layout.games):
            raise BadInput(f"agent.moves: {self.moves} lists no move, so a run would be used up on nothing.")

    def script(self, game: str, materials: Materials) -> Sequence[Move]:
        path = self._path(game, materials.layout)
        return parse_moves(decode(materials.read(path), path), path)

    def play(self, table: Table, materials: Materials) -> None:
        for game in table.games:
            moves = self.script(game, materials)
            while (made := table.moves_made(game)) < len(moves) and table.play(game, moves[made : made + _CHUNK]):
                pass
            table.rest(game)

    def _path(self, game: str, layout: Layout) -> str:
        names = (layout.games[game], short_id(game), game)
        paths = [posixpath.normpath(posixpath.join(layout.folder, self.moves.replace("{game}", n))) for n in names]
        if found := [path for path in paths if path in layout.files]:
            return found[0]
        raise BadInput(f"agent.moves: the moves for {game} should be in {paths[0]}, and git has no such file.")


KIND = "script", Script

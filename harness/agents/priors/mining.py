"""`priors mine`: transcribe the moves that a narration speaks of, and not its metaphors. No LLM is involved."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import msgspec

from harness.agents.body.colours import NAMES
from harness.agents.body.transitions import Played
from harness.agents.priors.admission import admit
from harness.agents.priors.keeping import Typed, game_of
from harness.agents.priors.mechanics import contradicts, measure, sentence
from harness.agents.receipts import Does, Mechanic, Row
from harness.agents.records import LedgerRecords
from harness.games.moves import move_parts
from harness.games.verdict import Effect
from harness.runs.terms import MAX_FILE_BYTES
from harness.runs.workspace import Workspace
from harness.text import decode, read_limited
from ledger.errors import Rejected

_NUMBERED = re.compile(r"(?:moves?\s*)?(\d{1,7})(?:\s*[-\N{EN DASH}]\s*(\d{1,7}))?\s*[:.)]\s*(.+)", re.IGNORECASE)
_METAPHORS = re.compile(r"\b(plac|releas|drop|grab|select|toggl|switch|pick)(?:e|es|ed|s|ing|p?ed|b?ing|p?ing)?\b")
_ENDINGS: dict[Effect, tuple[Does, str]] = {
    Effect.SOLVED: ("wins", r"\b(win|won|finish|exit|solv)"),
    Effect.LOST: ("loses", r"\b(los[et]|die|game over)"),
}


@dataclass(frozen=True)
class Mined:
    rows: list[Typed]
    refused: list[str]

    def toml(self) -> str:
        tables = []
        for row in self.rows:
            given = {key: value for key, value in msgspec.to_builtins(row).items() if value and key != "author"}
            tables.append("[[row]]\n" + "".join(f"{key} = {_spelled(value)}\n" for key, value in given.items()))
        return "\n".join(tables)


def _spelled(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_spelled(item)}" for key, item in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def mine(workspace: Workspace, file: Path, run: str, game: str = "", folder: Path = Path()) -> Mined:
    """A line that begins `12:` or `12-15:` is about those moves of the run. The rows cite `file` from `folder`."""
    narration = decode(read_limited(file, MAX_FILE_BYTES), file)
    with workspace.reader() as log:
        records = LedgerRecords(log, workspace.library())
        chosen = records.latest_run(run)
        played, _ = records.played(chosen, game := game_of(chosen, game))
    rows: dict[object, Typed] = {}
    refused, source = [], os.path.relpath(file, folder)
    for number, line in enumerate(map(str.strip, narration.splitlines()), 1):
        if not line or line.startswith("#"):
            continue
        match = _NUMBERED.fullmatch(line)
        text = match[3] if match else line
        moves = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
        found = list(_shown(text.lower(), moves, played))
        if word := _METAPHORS.search(text.lower()):
            shown = " ".join(dict.fromkeys(sentence(mechanic) for _, mechanic in found)) or "Its moves show nothing."
            refused.append(
                f"Line {number}: no control is taken from the word {word[0]!r}, which has no witness. {shown}"
            )
        elif match and not found:
            refused.append(f"Line {number}: no witness. Nothing that it names by its colour changes in those moves.")
        for move, mechanic in found if match else [] if word else [(0, None)]:
            name = f"mined-{sha256(repr((game, mechanic or text)).encode()).hexdigest()[:8]}"
            row = Row(name=name, game=game, mechanic=mechanic, run=chosen.id, move=move) if match else Row(name=name)
            if any(contradicts(row, transition) for transition in played.transitions):
                continue
            try:
                admit(row, text, played, narration=text)
            except Rejected as refusal:
                refused.append(f"Line {number}: {refusal}")
                break
            where = {"game": game, "run": chosen.id, "move": move, "mechanic": mechanic} if match else {}
            rows.setdefault(name, Typed(name=name, text=text, narration=source, **where))  # type: ignore[arg-type]
    return Mined(list(rows.values()), refused)


def _shown(text: str, moves: range, played: Played) -> Iterator[tuple[int, Mechanic]]:
    """Never `always`: a few moves cannot show that, nor that a change can be undone."""
    words = set(re.findall(r"[a-z]+", text.replace("gray", "grey")))
    for move in range(max(1, moves.start), min(moves.stop, len(played.transitions) + 1)):
        before, step = transition = played.transitions[move - 1]
        action, *point = move_parts(step.move)
        on = before.grid[64 * point[1] + point[0]] & 15 if point else None
        if step.effect in _ENDINGS and re.search(_ENDINGS[step.effect][1], text):
            yield move, Mechanic(action=action, does=_ENDINGS[step.effect][0], on=on)
        for colour in [colour for colour, name in enumerate(NAMES) if name in words and action]:
            if (does := measure(transition, colour)) and does != "stays":
                yield move, Mechanic(action=action, does=does, colour=colour, on=on)

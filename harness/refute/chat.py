"""The terminal's conversation with the blackboard."""

from collections.abc import Callable, Iterable
from pathlib import Path

from harness.refute import export
from harness.refute.adviser import MAX_PICTURE_BYTES
from harness.refute.blackboard import Blackboard
from harness.refute.gallery import EXAMPLES
from harness.text import read_limited, suggestion
from ledger.errors import BadInput

HELP = """\
Type a claim to check it. These act on the board that is open:
  /challenge K OBJECTION   object to step K, in words or with a case such as a = b
  /autopsy                 tie the counterexample to a step and a missing assumption
  /patch [ASSUMPTION]      check the claim with one more assumption, as a new claim
  /cite                    sources that an LLM recalls, unchecked
  /export FILE             write it as .md, .html or .txt
  /show [ID]   /boards   /examples   /example NAME   /picture FILE   /help   /quit"""
_COMMANDS = (
    "challenge",
    "autopsy",
    "patch",
    "cite",
    "export",
    "show",
    "boards",
    "examples",
    "example",
    "picture",
    "help",
)


def example(name: str) -> str:
    if name.lower() not in EXAMPLES:
        raise BadInput(f"There is no example {name!r}. {suggestion(name, EXAMPLES)}")
    return EXAMPLES[name.lower()]


def listing(blackboard: Blackboard) -> list[str]:
    found = [f"{result.board}  {result.verdict:15}  {result.checked}" for result in blackboard.records.latest(200)]
    return found or ["There are no boards yet."]


def gallery() -> list[str]:
    return [f"{name:12} {text}" for name, text in EXAMPLES.items()]


class Conversation:
    def __init__(self, blackboard: Blackboard, confirm: Callable[[str], bool], board: str = "last") -> None:
        """`confirm` shows a picture's transcription, and says whether the user agrees with it."""
        self._blackboard, self._confirm, self._board = blackboard, confirm, board

    def answer(self, line: str) -> Iterable[str]:
        if not line.startswith("/"):
            return self._check(line)
        command, _, rest = (word.strip() for word in line[1:].partition(" "))
        blackboard, name = self._blackboard, self._board
        match command.lower():
            case "challenge":
                step, _, objection = rest.partition(" ")
                if not step.isdecimal() or len(step) > 6:
                    raise BadInput("Name a step and say what is wrong: /challenge 3 what if a = b")
                board = blackboard.challenge(name, int(step), objection)
            case "autopsy":
                board = blackboard.autopsy(name)
            case "patch":
                board = blackboard.patch(name, rest)
            case "cite":
                board = blackboard.cite(name)
            case "show":
                board = blackboard.records.board(rest or name)
            case "export":
                export.write(blackboard.records.board(name), Path(rest).expanduser())
                return [f"Wrote {rest}"]
            case "example":
                return self._check(example(rest))
            case "picture":
                text = blackboard.adviser.transcribe(read_limited(Path(rest).expanduser(), MAX_PICTURE_BYTES))
                return self._check(text) if self._confirm(text) else ["Nothing was checked. Type the claim instead."]
            case "boards":
                return listing(blackboard)
            case "examples":
                return gallery()
            case "help":
                return HELP.splitlines()
            case _:
                raise BadInput(f"There is no command /{command}. {suggestion(command, _COMMANDS)}")
        self._board = board.id
        return export.lines(board)

    def _check(self, claim: str) -> Iterable[str]:
        result = self._blackboard.check(claim)
        if not result.board:
            return [result.headline, *result.lines()]
        self._board = result.board
        return export.lines(self._blackboard.records.board(result.board))

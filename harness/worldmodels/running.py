"""A model in the sandbox. All that it says is untrusted, and arrives as plain data."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Self, TypeVar

import msgspec
from msgspec import Meta, Struct

from harness.games.host.client import Host, HostLimits
from harness.games.identity import GameId
from harness.progress import Progress, silent
from harness.worldmodels.folder import Model
from harness.worldmodels.kit import EFFECTS
from harness.worldmodels.receipts import MOST_RULES, RuleName
from harness.worldmodels.tape import Node, Tape
from ledger.errors import BadInput, CannotCheck

T = TypeVar("T")

STEP = "step"
RULE_SECONDS = 5.0
_REPLY_SECONDS = 600
_CHUNK = 2000


class ModelFailed(BadInput):
    """The model raised where no verdict can stand for that."""


class RuleInfo(Struct, frozen=True):
    name: RuleName
    claim: str
    evidence: frozenset[Annotated[str, Meta(pattern=r"\A[0-9a-f]{12}\Z")]] = frozenset()
    digest: Annotated[str, Meta(pattern=r"\A[0-9a-f]{16}\Z")] = ""


class Description(Struct, frozen=True):
    game: GameId
    rules: Annotated[list[RuleInfo], Meta(max_length=MOST_RULES)]
    missing: list[str]
    """The functions that it lacks to be a whole model."""
    layouts: Annotated[list[tuple[int, list[str]]], Meta(max_length=20)] = []
    """For `model test`: a level, and edits of its sprites."""
    mechanics: Annotated[list[tuple[int, str, str]], Meta(max_length=20)] = []
    """For `model test`: a level, some text of the game's source, and what takes its place."""
    cases: tuple[dict[str, tuple[int, int]], list[str]] | None = None
    """For `model simplify`: the ranges of some variables, and the guards of a case table over them."""


class Difference(Struct, frozen=True):
    """How a transition departs from a rule."""

    error: str = ""
    fields: list[tuple[str, str, str]] = []
    """Name, expected, found."""
    predicted: bool = False
    """The cells are compared with a predicted frame. Otherwise they are those that the move changed."""
    cells: list[tuple[int, int, int, int]] = []
    """x, y, expected (or former) colour, colour found."""
    cell_count: int = 0

    def lines(self, most_cells: int = 12) -> list[str]:
        lines = [self.error] if self.error else []
        lines += [f"{name}: expected {expected}, found {found}" for name, expected, found in self.fields]
        if self.cells:
            cells = [f"({x},{y}) {one}->{other}" for x, y, one, other in self.cells[:most_cells]]
            what = "predicted->found" if self.predicted else "before->after"
            lines.append(f"{self.cell_count} cells, {what}: {' '.join(cells)}{' ...' * (self.cell_count > most_cells)}")
        return lines


class Sandboxed:
    """One sandbox, in which models are loaded one after another or side by side. Open it in a thread that lasts."""

    def __init__(self, seconds: float = RULE_SECONDS) -> None:
        self.host, self.seconds = Host(foreign=True), seconds

    def load(self, model: Model) -> "Running":
        return Running(self, model)

    def close(self) -> None:
        self.host.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Running:
    def __init__(self, sandbox: Sandboxed, model: Model) -> None:
        self.model, self.timed_out = model, False
        self._sent: dict[Tape, tuple[int, int, int]] = {}
        self._seen: dict[Tape, set[tuple[object, ...]]] = {}
        self._connection = sandbox.host.fork(f"The model {model.name}", _REPLY_SECONDS)
        with contextlib.ExitStack() as undo:
            undo.callback(self.close)
            request = {"entry": "harness.worldmodels.inside.serve", "class_name": "", "seed": 0, "foreign": True}
            request["memory_bytes"] = HostLimits().memory_bytes
            self._connection.send(request, msgspec.json.encode(model.python))
            self._connection.send({"seconds": sandbox.seconds})
            self.about = self._describe()
            undo.pop_all()
        whole = [] if self.about.missing else [RuleInfo(STEP, "The whole model predicts each move.")]
        self.rules = [*self.about.rules, *whole]

    def _describe(self) -> Description:
        try:
            about = msgspec.convert(self.ask("serve.describe", dict[str, Any]), Description)
        except msgspec.ValidationError as error:
            raise ModelFailed(
                f"{self.model.name}/model.py needs GAME, the id of its game, and rules whose names are Python names "
                f"and whose evidence is ids of 12 hex digits: {error}."
            ) from error
        names = [STEP, *(rule.name for rule in about.rules)]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ModelFailed(f"In {self.model.name}, the name {repeated[0]} is taken. Give each rule its own.")
        return about

    def ask(self, call: str, kind: type[T], *arguments: object, payload: bytes = b"") -> T:
        """`call` names a function of the package `inside`."""
        self._connection.send({"call": call, "arguments": arguments}, payload)
        error, body = self._connection.receive(str)
        if error:
            raise ModelFailed(f"The model {self.model.name} failed with {error:.500}.")
        try:
            return msgspec.json.decode(body, type=kind)
        except (ValueError, RecursionError) as failure:
            raise ModelFailed(f"The model {self.model.name} gave a value of the wrong form: {failure}.") from failure

    def require_whole(self) -> None:
        if self.about.missing:
            raise ModelFailed(f"This needs a whole model, and {self.model.name} lacks {', '.join(self.about.missing)}.")

    def show(self, tape: Tape) -> list[int]:
        """Send what is new on a tape. Return the new nodes whose transitions repeat no earlier one."""
        number, nodes, frames = self._sent.get(tape, (len(self._sent), 0, 0))
        distinct: list[int] = []
        while chunk := tape.nodes[nodes : nodes + _CHUNK]:
            needed = max(frames, 1 + max(node.frame for node in chunk))
            found = self.ask("serve.extend", list[int], number, chunk, payload=b"".join(tape.frames[frames:needed]))
            if not all(nodes <= node < nodes + len(chunk) for node in found):
                raise CannotCheck(f"The model {self.model.name} named a transition that it was not shown.")
            if found != sorted({*found, *self._firsts(tape, nodes, chunk)}):
                raise CannotCheck(f"The model {self.model.name} left out or repeated a transition that it was shown.")
            distinct, nodes, frames = distinct + found, nodes + len(chunk), needed
        self._sent[tape] = number, nodes, frames
        return distinct

    def _firsts(self, tape: Tape, start: int, chunk: Sequence[Node]) -> Iterator[int]:
        """The transitions that are new whatever the model remembers. It shares a process with the code that says so."""
        seen = self._seen.setdefault(tape, set())
        for number, node in enumerate(chunk, start):
            if node.effect in EFFECTS and (key := tape.nodes[node.parent][3:] + node[1:]) not in seen:
                seen.add(key)
                yield number

    def number(self, tape: Tape) -> int:
        """What the sandbox calls a tape that it has been shown."""
        return self._sent[tape][0]

    def judge(self, tape: Tape, nodes: Sequence[int], progress: Progress = silent) -> list[str]:
        """For each node, one of T, F, N and E for each rule."""
        verdicts: list[str] = []
        for start in range(0, len(nodes), _CHUNK):
            chunk = nodes[start : start + _CHUNK]
            rows, self.timed_out = self.ask("serve.judge", tuple[list[str], bool], self.number(tape), chunk)
            if len(rows) != len(chunk) or any(len(row) != len(self.rules) or row.strip("TFNE") for row in rows):
                raise CannotCheck(f"The model {self.model.name} sent something other than verdicts.")
            verdicts += rows
            progress("transitions", len(verdicts), len(nodes))
        return verdicts

    def difference(self, tape: Tape, node: int, rule: int) -> Difference:
        return self.ask("serve.mismatch", Difference, self.number(tape), node, rule)

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

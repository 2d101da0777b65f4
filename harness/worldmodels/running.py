"""A model in the sandbox. All that it says is untrusted, and arrives as plain data."""

import contextlib
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self, TypeVar

import msgspec
import numpy as np
from msgspec import Meta, Struct

from harness.games.host.client import Host, HostLimits
from harness.games.identity import GameId
from harness.progress import Progress, silent
from harness.worldmodels import forecasts
from harness.worldmodels.folder import Model
from harness.worldmodels.forecasts import FORESEEN, Forecast, Happened, Said
from harness.worldmodels.receipts import MOST_RULES, RuleName
from harness.worldmodels.showing import CHUNK, Question, Showing, Shown, Sight
from harness.worldmodels.tape import Tape
from ledger.errors import BadInput, CannotCheck

T = TypeVar("T")

STEP = "step"
RULE_SECONDS = 5.0
_REPLY_SECONDS = 600
_MOST_CELLS = 256
_NO_FORECAST, _NO_READING = Forecast(), Said()


class ModelFailed(BadInput):
    """The model raised where no verdict can stand for that."""


class RuleInfo(Struct, frozen=True):
    name: RuleName
    claim: str
    evidence: frozenset[Annotated[str, Meta(pattern=r"\A[0-9a-f]{12}\Z")]] = frozenset()
    digest: Annotated[str, Meta(pattern=r"\A[0-9a-f]{16}\Z")] = ""
    effects: frozenset[str] = frozenset()
    predicts: bool = False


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


class _Explanation(Struct):
    error: str = ""
    cells: list[Annotated[int, Meta(ge=-(1 << 31), lt=1 << 31)]] = []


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
        self._readings: dict[int, Said] = {}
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
        self._predicts = bool(whole) or any(rule.predicts for rule in self.rules)
        self._showing = Showing(self._advance, predicts=self._predicts)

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
        (error, timed_out), body = self._connection.receive(tuple[str, bool])
        self.timed_out |= timed_out
        if error:
            raise ModelFailed(f"The model {self.model.name} failed with {error:.500}.")
        try:
            return msgspec.json.decode(body, type=kind)
        except (ValueError, RecursionError) as failure:
            raise ModelFailed(f"The model {self.model.name} gave a value of the wrong form: {failure}.") from failure

    def require_whole(self) -> None:
        if self.about.missing:
            raise ModelFailed(f"This needs a whole model, and {self.model.name} lacks {', '.join(self.about.missing)}.")

    def each(self, call: str, kind: Any, items: Sequence[object], *first: object, chunk: int = CHUNK) -> list[Any]:
        """One answer of this kind for each item."""
        answers: list[Any] = []
        for start in range(0, len(items), chunk):
            some = items[start : start + chunk]
            answers += self._counted(self.ask(call, list[kind], *first, some), some)
        return answers

    def _counted(self, answers: list[T], asked: Sequence[object]) -> list[T]:
        if len(answers) != len(asked):
            raise CannotCheck(f"The model {self.model.name} gave {len(answers)} answers to {len(asked)} questions.")
        return answers

    def _advance(
        self, sights: Sequence[Sight], questions: Sequence[Question], frames: bytes
    ) -> tuple[list[int], list[Forecast]]:
        memories, found = self.ask("serve.advance", tuple[list[int], list[Forecast]], sights, questions, payload=frames)
        return self._counted(memories, sights), self._counted(found, questions)

    def show(self, tape: Tape, settled: int = 0, progress: Progress = silent) -> list[int]:
        """Send what is new on a tape. Return the new nodes whose transitions repeat no earlier one.

        The nodes below `settled` are not to be judged, so they are sent all at once.
        """
        return self._showing.show(tape, settled, progress)

    def screens(self, tape: Tape, nodes: Sequence[int]) -> list[int]:
        """What the sandbox calls the screens at these nodes."""
        return [self._showing.screen(tape, node) for node in nodes]

    def readings(self, screens: Sequence[int]) -> list[Said]:
        """Each screen is read once, so its world is the same wherever it turns up."""
        unread = [screen for screen in dict.fromkeys(screens) if screen not in self._readings]
        self._readings.update(zip(unread, self.each("serve.read", Said, unread), strict=True))
        return [self._readings[screen] for screen in screens]

    def forecast(self, tape: Tape, node: int) -> Forecast:
        return self._showing.forecasts[self._showing.transition(tape, node)[:2]] if self._predicts else _NO_FORECAST

    def _played(
        self, tape: Tape, nodes: Sequence[int], *, read_all: bool = False
    ) -> tuple[list[Shown], list[Happened]]:
        """A screen is read only if a world was predicted for it."""
        shown = [self._showing.transition(tape, node) for node in nodes]
        read = [
            end
            for node, (_, _, effect, end) in zip(nodes, shown, strict=True)
            if effect != "solved" and (read_all or self.forecast(tape, node).has_worlds)
        ]
        readings = dict(zip(read, self.readings(read), strict=True))
        return shown, [
            Happened(effect, tape.frame(node), readings.get(end, _NO_READING))
            for node, (_, _, effect, end) in zip(nodes, shown, strict=True)
        ]

    def verdicts(self, tape: Tape, nodes: Sequence[int], progress: Progress = silent) -> list[str]:
        """For each node, one of T, F, N, E and `FORESEEN` for each rule."""
        rows: list[str] = []
        for start in range(0, len(nodes), CHUNK):
            shown, happened = self._played(tape, some := nodes[start : start + CHUNK])
            for node, words, each in zip(some, self.each("serve.check", str, shown), happened, strict=True):
                rows.append(self._decided(words, self.forecast(tape, node), each))
            progress("transitions", len(rows), len(nodes))
        return rows

    def _decided(self, words: str, forecast: Forecast, happened: Happened) -> str:
        rules, row = self.about.rules, list(words)
        if len(words) != len(rules) or words.strip("TFNE"):
            raise CannotCheck(f"The model {self.model.name} sent something other than verdicts.")
        for number, expected in forecast.rules.items():
            if 0 <= number < len(rules) and happened.effect in rules[number].effects:
                row[number] = forecasts.rule_verdict(row[number], expected, happened)
        return "".join(row) + ("" if self.about.missing else forecasts.step_verdict(forecast.step, happened))

    def judge(self, tape: Tape, nodes: Sequence[int], progress: Progress = silent) -> list[str]:
        """As `verdicts`, with T for every TRUE."""
        return [row.replace(FORESEEN, "T") for row in self.verdicts(tape, nodes, progress)]

    def judge_anywhere(self, tape: Tape, nodes: Sequence[int], rule: int) -> str:
        """One rule's verdicts with its scope taken away."""
        shown, happened = self._played(tape, nodes, read_all=True)
        said = self.each("serve.anywhere", tuple[Literal["T", "F", "N", "E"], Said | None], shown, rule)
        return "".join(
            forecasts.rule_verdict(word, expected, each) if each.effect in self.rules[rule].effects else "N"
            for (word, expected), each in zip(said, happened, strict=True)
        ).replace(FORESEEN, "T")

    def difference(self, tape: Tape, node: int, rule: int) -> Difference:
        """Why a verdict was FALSE or ERR."""
        if self._predicts:  # A settled node has had no forecast.
            self._showing.ask([], [self._showing.transition(tape, node)[:2]])
        (shown,), (happened,) = self._played(tape, [node])
        forecast = self.forecast(tape, node)
        if rule == len(self.about.rules):
            found = forecasts.of_step(forecast.step, happened)
        else:
            expected = forecast.rules.get(rule) if happened.effect != "solved" else None
            found = forecasts.of_rule(expected, happened) if expected else []
        said = self.ask("serve.explanation", _Explanation, rule, shown)
        if isinstance(found, str) or (said.error and not found):
            return Difference(f"{found or said.error!s:.500}")
        after, predicted = np.frombuffer(happened.frame, np.int8), len(said.cells) == len(happened.frame)
        base = np.array(said.cells) if predicted else np.frombuffer(tape.frame(tape.nodes[node].parent), np.int8)
        cells = [(n % 64, n // 64, int(base[n]), int(after[n])) for n in np.flatnonzero(base != after).tolist()]
        fields = [(name[:200], wanted[:200], seen[:200]) for name, wanted, seen in found]
        return Difference("", fields, predicted, cells[:_MOST_CELLS], len(cells))

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

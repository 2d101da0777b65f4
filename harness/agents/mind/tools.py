"""The tools. A class's docstring is what the model reads, and its fields are the arguments."""

import base64
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from harness.agents.body import code, perception, planning
from harness.agents.body.colours import named
from harness.agents.body.transitions import chained, trace
from harness.agents.claude import Claude
from harness.agents.mind.seat import Seat, narrate
from harness.agents.receipts import Colour, Does, Mechanic
from harness.games.moves import parse_move
from harness.games.verdict import Effect
from harness.text import suggestion
from harness.worldmodels.receipts import Kind
from ledger.errors import BadInput

Json = dict[str, Any]
Moves = Annotated[tuple[str, ...], Meta(min_length=1, max_length=500)]
SomeMoves = Annotated[tuple[str, ...], Meta(max_length=500)]
Place = Annotated[int, Meta(ge=0, le=63)]
Extent = Annotated[int, Meta(ge=1, le=64)]

_MOST_SAID, _MOST_IN_SCRATCHPAD = 24_000, 16_000


class Tool(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    def use(self, seat: Seat) -> str | list[Json]:
        raise NotImplementedError


class Act(Tool, frozen=True):
    """Make moves in the live game, and hear what each changed. It stops early when a level is won or lost."""

    moves: Moves

    def use(self, seat: Seat) -> str:
        return seat.act(list(map(parse_move, self.moves)))


class Look(Tool, frozen=True):
    """See the board: as a grid, as objects with their shapes and what holds them, as a picture, or zoomed on a
    rectangle with numbered columns. `changes` compares it with the board `back` moves ago."""

    how: Literal["grid", "objects", "picture", "zoom", "changes"] = "grid"
    x: Place = 0
    y: Place = 0
    width: Extent = 16
    height: Extent = 16
    back: Annotated[int, Meta(ge=1)] = 1

    def use(self, seat: Seat) -> str | list[Json]:
        grid = seat.view.grid
        match self.how:
            case "objects":
                return perception.describe(grid)
            case "picture":
                data = base64.b64encode(perception.png(grid)).decode()
                return [{"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}]
            case "zoom":
                return perception.zoom(grid, self.x, self.y, self.width, self.height)
            case "changes":
                earlier = seat.played.view(max(0, len(seat.played.transitions) - self.back))
                return perception.difference(earlier.grid, grid)
        return seat.board()


class Scratchpad(Tool, frozen=True):
    """Add to your notes, or replace them. They last across levels and contexts. With no text, read them, and the
    moves that won each level so far."""

    text: str = ""
    replace: bool = False

    def use(self, seat: Seat) -> str:
        if not self.text:
            return f"{seat.scratchpad or 'It is empty.'}\n{seat.wins()}"
        notes = self.text if self.replace else f"{seat.scratchpad}\n{self.text}".strip()
        if len(notes) > _MOST_IN_SCRATCHPAD:
            raise BadInput(f"It holds {_MOST_IN_SCRATCHPAD} characters. Replace it with something shorter.")
        seat.scratchpad = notes
        return "Saved."


class Simulate(Tool, frozen=True):
    """Make moves on a clone of the game as it stands now. They cost nothing, and are then taken back."""

    moves: Moves
    show_board: bool = False

    def use(self, seat: Seat) -> str:
        steps = seat.clone().play(self.moves)
        return narrate(chained(seat.view, steps)) + f"\n{perception.text(steps[-1].view.grid)}" * self.show_board


class Search(Tool, frozen=True):
    """Search the clone for moves that meet each goal in turn. A goal is `win`; or a pattern, with / between its rows
    and . for any colour, such as `9.9/999`; or a pattern at a place, `9.9/999 @ 12,30`; or `not` and a pattern. It
    tries `moves`, or else the controls and a click on each small object. It makes no live move."""

    goals: Annotated[tuple[str, ...], Meta(min_length=1, max_length=16)]
    moves: SomeMoves = ()

    def use(self, seat: Seat) -> str:
        goals = list(map(planning.Goal.parse, self.goals))
        found = planning.seek(seat.clone(), goals, list(map(parse_move, self.moves)))
        route = f"{found.reached} of {len(goals)} goals are met by: {trace(found.route) or 'no move'}."
        if found.reached == len(goals):
            return route
        why = "no new board was left" if found.exhausted else "its effort was used up"
        return (
            f"{route} It stopped after {found.frames} boards, because {why}. That does not show that there is no way."
        )


class Execute(Tool, frozen=True):
    """Try a plan on the clone, and make it in the live game only if it wins the level or newly meets `goal`, written
    as for search. Moves after that point are left out."""

    moves: Moves
    goal: str = "win"

    def use(self, seat: Seat) -> str:
        if steps := planning.progress(seat.clone(), self.moves, planning.Goal.parse(self.goal)):
            return seat.carry_out(steps, "plan")
        tried = narrate(chained(seat.view, seat.clone().play(self.moves)))
        return f"The plan makes no progress on the clone, so no move was made. There it went:\n{tried}"


class Hypothesis(Tool, frozen=True):
    """Test a belief, given as Python that defines predict(grid, move). `grid[y, x]` is a numpy array, and `move` is
    text. Return the next grid, with -1 where you make no claim. It is held against your moves on this level, and
    against `moves` on the clone if you have one. You get the cells that it has wrong."""

    source: str
    moves: SomeMoves = ()

    def use(self, seat: Seat) -> str:
        if self.moves and not seat.settings.clone:
            raise BadInput("You have no clone. Leave out `moves`.")
        tried = chained(seat.view, seat.clone().play(self.moves)) if self.moves else []
        cases = [t for t in (*seat.on_this_level(), *tried) if t.step.effect is Effect.PLAYED][-code.MOST_TRANSITIONS :]
        if not cases:
            raise BadInput("There is no move on this level to test it on yet.")

        def work() -> str:
            misses, claimed = code.mispredictions(self.source, cases)
            lines = [f"Wrong on {len(misses)} of {len(cases)} moves. It made a claim about {claimed} cells."]
            for miss in misses[:5]:
                cells = [f"{x},{y} is {named(true)}, not {named(said)}" for x, y, said, true in miss.cells[:30]]
                move = cases[miss.transition].step.move
                lines.append(f"Move {miss.transition + 1}, {move}, {len(miss.cells)} cells: {'; '.join(cells)}")
            return "\n".join(lines)

        return seat.tape.outside("hypothesis", work)


class File(Tool, frozen=True):
    """Read one of your files; or with `text`, write it; or with `old` too, put `text` in the place of that passage.
    An empty file is deleted."""

    path: str
    text: str | None = None
    old: str = ""

    def use(self, seat: Seat) -> str:
        shop = seat.workshop
        if self.text is None:
            return shop.read(self.path)
        if self.old and (count := shop.read(self.path).count(self.old)) != 1:
            raise BadInput(f"`old` must occur once in the file, and occurs {count} times.")
        return shop.write(self.path, shop.read(self.path).replace(self.old, self.text) if self.old else self.text)


class Python(Tool, frozen=True):
    """Run Python with numpy for up to a minute, and see what it prints, or save that as the file `save_as`. It can
    read and import your files, and read plays.json: your latest moves, each with level, move, effect, before, after."""

    source: str
    save_as: str = ""

    def use(self, seat: Seat) -> str:
        printed = seat.workshop.run(self.source, seat.played)
        return seat.workshop.write(self.save_as, printed) if self.save_as else printed


class Model(Tool, frozen=True):
    """Submit model.py and Model.lean as they stand, and get each rule's verdicts on your moves. The game takes no
    move before the first submission, or while the last one has a rule that is FALSE or ERR."""

    def use(self, seat: Seat) -> str:
        return seat.workshop.submit()


class Simplify(Tool, frozen=True):
    """Submit your files as a simpler form of the model that you last submitted. Several rules may become one
    (generalisation of cases, composition of parts), or one become several (specialisation, decomposition). It is
    refused if a verdict on your moves changes, or if a corrupted move that was rejected no longer is. A Simplify.lean
    may prove it: `Simplify.change`, as in Proofbook/Limits.lean, and `Simplify.universal : change.Universal`."""

    kind: Kind | None = None

    def use(self, seat: Seat) -> str:
        return seat.workshop.simplify(self.kind)


class Proof(Tool, frozen=True):
    """Have Lean's kernel judge `theorem verdict` of Proof.lean. With `bound`, it must prove
    `Proofbook.Sealed Level.game Level.openings (bound - 1)`, written with that number: the least budget that wins is
    `bound`. Without, `Proofbook.Unwinnable Level.game Level.openings`, and `theorem goal` that some world is won.
    model.py and Model.lean must both reproduce your moves. Core Lean only; no sorry or native_decide."""

    bound: Annotated[int, Meta(ge=1, le=10**9)] | None = None

    def use(self, seat: Seat) -> str:
        return seat.workshop.prove(seat.played, self.bound)


class Recall(Tool, frozen=True):
    """Read a row that the index of prior knowledge names."""

    name: str

    def use(self, seat: Seat) -> str:
        return seat.knowledge.recall(self.name)


class Remember(Tool, frozen=True):
    """Leave a short text for later runs of this game: how something works, never a route. With `action` and `does`
    (and `colour`, unless it wins or loses) it is a mechanic, which one of your moves must have shown; `experiment`
    can confirm it on a clone, from just after that move. Otherwise it is a note, kept until this level is won."""

    text: str
    action: Annotated[int, Meta(ge=1, le=7)] | None = None
    does: Does | None = None
    colour: Colour | None = None
    always: bool = False
    experiment: SomeMoves = ()

    def use(self, seat: Seat) -> str:
        if (self.action is None) != (self.does is None) or (self.experiment and not seat.settings.clone):
            raise BadInput("Give both `action` and `does`, or neither; and `experiment` only if you have a clone.")
        mechanic = None
        if self.action and self.does:
            mechanic = Mechanic(action=self.action, does=self.does, colour=self.colour, always=self.always)
        return seat.knowledge.remember(self.text, mechanic, tuple(map(parse_move, self.experiment)))


class Toolbox:
    def __init__(self, seat: Seat) -> None:
        self._seat, self._tools = seat, {tool.__name__.lower(): tool for tool in _chosen(seat.settings)}

    def definitions(self) -> list[Json]:
        made = []
        for name, tool in self._tools.items():
            schema = msgspec.json.schema_components([tool])[1][tool.__name__]
            schema = {key: value for key, value in schema.items() if key not in ("title", "description")}
            made.append({"name": name, "description": " ".join((tool.__doc__ or "").split()), "input_schema": schema})
        return made

    def use(self, name: str, arguments: object) -> Json:
        """The body of a `tool_result`. A malformed call is answered, and does nothing."""
        try:
            if name not in self._tools:
                raise BadInput(f"There is no such tool. {suggestion(name, self._tools)}")
            try:
                call = msgspec.convert(arguments, self._tools[name])
            except msgspec.ValidationError as error:
                raise BadInput(f"Those are not the arguments of {name}: {error}.") from error
            said = call.use(self._seat)
        except BadInput as objection:
            return {"content": _shortened(str(objection)), "is_error": True}
        return {"content": _shortened(said) if isinstance(said, str) else said}


def _shortened(text: str) -> str:
    cut = len(text) - _MOST_SAID
    return (
        f"{text[:_MOST_SAID]}\n[{cut} more characters]" if cut > 0 else text.strip("\n") if text.strip() else "(none)"
    )


def _chosen(settings: Claude) -> list[type[Tool]]:
    groups: list[tuple[bool, list[type[Tool]]]] = [
        (True, [Act, Look, Scratchpad]),
        (settings.clone, [Simulate, Search, Execute]),
        (settings.has_files, [Hypothesis, File, Python]),
        (settings.method == "world-model", [Model, Simplify, Proof]),
        (settings.priors or settings.memory, [Recall]),
        (settings.memory, [Remember]),
    ]
    return [tool for wanted, tools in groups if wanted for tool in tools]

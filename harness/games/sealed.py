"""Games that are derived from another: one level of it, entered in a stated way, perhaps edited and capped."""

import re
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from harness.games.banks import RecordedMove
from harness.games.identity import Game, GameId, Identity
from ledger.errors import BadInput, Check
from ledger.receipts import BlobName, Count, Digest, Receipt

SEALED_ID = r"\As[0-9a-f]{12}\Z"
MOST_GRAPH_BLOBS = 500
SealedId = Annotated[str, Meta(pattern=SEALED_ID)]
Salt = Annotated[str, Meta(pattern=r"\A[0-9a-f]{32}\Z")]
Engine = Annotated[str, Meta(pattern=r"\A[0-9A-Za-z.+/-]{1,64}\Z")]
"""The versions of arcengine, numpy and Python, as far as they can change what a game does."""
Small = Annotated[int, Meta(ge=-(2**20), le=2**20)]
AttributePath = Annotated[str, Meta(pattern=r"\A(data\.[^\n]{1,200}|\w+(\.\w+){0,8})?\Z")]

_EDIT = re.compile(r"(move|recolou?r|remove)\s+(.+?)(?:#([0-9]{1,4}))?(?:\s+(-?[0-9]{1,4})[\s,]+(-?[0-9]{1,4}))?", re.I)
_SUBCLASS = """

class Sealed(Arena):
    def __init__(self):
        super().__init__({!r}, {!r}, {!a})
"""


class Edit(Struct, frozen=True, array_like=True):
    change: Literal["move", "recolour", "remove"]
    sprite: Annotated[str, Meta(max_length=200)]
    index: Annotated[int, Meta(ge=-1, le=9999)] = -1
    """Among the sprites of that name; -1 if there is only one."""
    first: Small = 0
    second: Small = 0

    @staticmethod
    def parse(text: str) -> "Edit":
        match = _EDIT.fullmatch(text.strip()) if len(text) < 200 else None
        change: Any = match and match[1].lower().replace("color", "colour")
        if not match or (change == "remove") != (match[4] is None):
            raise BadInput(
                f"{text[:60]!r} is no edit. Write `move NAME X Y`, `recolour NAME OLD NEW` or `remove NAME`."
            )
        edit = Edit(change, match[2], int(match[3] or -1), int(match[4] or 0), int(match[5] or 0))
        if change == "recolour" and not (0 <= edit.first < 16 and 0 <= edit.second < 16):
            raise BadInput(f"{text!r}: colours go from 0 to 15.")
        return edit

    def __str__(self) -> str:
        numbers = "" if self.change == "remove" else f" {self.first} {self.second}"
        return f"{self.change} {self.sprite}{f'#{self.index}' if self.index >= 0 else ''}{numbers}"


class Setting(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Which level is played, and how it is entered."""

    level: Annotated[int, Meta(ge=1, le=254)]
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0
    route: Annotated[tuple[RecordedMove, ...], Meta(max_length=1_000_000)] = ()
    """The moves after the opening RESET."""
    jump: bool = False
    """Then the engine's `set_level` loads the level."""
    edits: Annotated[tuple[Edit, ...], Meta(max_length=1000)] = ()
    cap_path: AttributePath = ""
    """An attribute, or `data.KEY`. Without one, `cap` is a limit on actions."""
    cap: Small | None = None

    def capped(self, cap: int | None) -> "Setting":
        return msgspec.structs.replace(self, cap=cap)

    def __str__(self) -> str:
        if self.jump:
            entry = f"loaded directly {f'after {len(self.route)} moves of' if self.route else 'on'} a new play"
        else:
            entry = f"entered by a route of {len(self.route)} moves" if self.route else "at the start of a new play"
        edits = f", edited ({'; '.join(map(str, self.edits))})" if self.edits else ""
        return f"level {self.level}, {entry} with seed {self.seed}{edits}"


class Recipe(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """All that is needed to make a sealed game from its base game."""

    salt: Salt
    base: Identity
    setting: Setting

    def encode(self) -> bytes:
        return msgspec.json.encode(self)

    @property
    def id(self) -> str:
        return "s" + sha256(self.encode()).hexdigest()[:12]

    def game(self, base: Game) -> Game:
        return derive(base, self.setting, self.id, self.salt)


class Seal(Receipt, tag="seal/1", kw_only=True):
    """`sealed` is the game that `recipe` makes from `game`, and `answer` gives its least cap."""

    sealed: SealedId
    game: GameId
    source: Digest
    """The SHA-256 of the sealed game's source."""
    secret: bool
    recipe: BlobName
    answer: BlobName
    graphs: Annotated[tuple[BlobName, ...], Meta(min_length=1, max_length=MOST_GRAPH_BLOBS)]
    states: Count
    engine: Engine

    @property
    def blobs(self) -> tuple[str, ...]:
        return self.recipe, self.answer, *self.graphs

    @property
    def identity(self) -> Identity:
        return Identity(self.sealed, "Sealed", self.source, ())


class Reveal(Receipt, tag="reveal/1", kw_only=True):
    """Names a secret seal's blobs again, so that bundles hold them from here on."""

    sealed: SealedId
    blobs: tuple[BlobName, ...]


class Sealing(Check):
    RECIPE = "sealed-recipe"
    REVEAL = "reveal"


def read_recipe(seal: Seal, data: bytes) -> Recipe:
    try:
        recipe = msgspec.json.decode(data, type=Recipe)
    except (ValueError, RecursionError) as error:
        Sealing.RECIPE.fail(f"The recipe of {seal.sealed} cannot be read: {error}.")
    if (recipe.id, recipe.base.id) != (seal.sealed, seal.game):
        Sealing.RECIPE.fail(f"The recipe makes {recipe.id} from {recipe.base.id}, not {seal.sealed} from {seal.game}.")
    return recipe


def rebuild(seal: Seal, recipe: Recipe, base: Game) -> Game:
    if base.identity != recipe.base or (game := recipe.game(base)).identity != seal.identity:
        Sealing.RECIPE.fail(f"The recipe of {seal.sealed}, applied to {seal.game}, does not give the recorded source.")
    return game


def derive(base: Game, setting: Setting, name: str = "", salt: str = "") -> Game:
    terms = msgspec.json.decode(msgspec.json.encode(setting)) | {"salt": salt}
    subclass = _SUBCLASS.format(base.source, base.identity.class_name, terms)
    source = Path(__file__).with_name("arena_v1.py").read_bytes() + subclass.encode()
    return Game(Identity(name or base.identity.id, "Sealed", sha256(source).hexdigest(), ()), source, base.foreign)

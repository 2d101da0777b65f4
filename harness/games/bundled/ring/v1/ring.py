"""Ring: press buttons until every socket holds a tile of its own colour.

A button acts on the track of its colour. The arrows turn a loop one place, clockwise or back, and the
mirror reverses a straight track. Each is a permutation, so no press changes how many tiles a colour has.
"""

import numpy as np
from arcengine import ARCBaseGame, Camera, GameAction, Level, Sprite
from numpy.typing import NDArray

Cell = tuple[int, int]
Box = tuple[int, int, int, int]

# Each level is its tracks and its map. A track is the outline of a box: left, top, right, bottom.
# On the map, o is a plain tile and r, y, g are coloured ones; a capital after a tile is a socket under it.
# A button is >, < or x, followed by the number of its track.
LEVELS: tuple[tuple[tuple[Box, ...], str], ...] = (
    (
        ((2, 3, 5, 5),),
        """
        .  .  .  .  .  .  .  .
        .  .  .  .  .  .  .  .
        .  .  .  <0 >0 .  .  .
        .  .  y  o  o  o  .  .
        .  .  o  .  .  oY .  .
        .  .  o  o  o  o  .  .
        """,
    ),
    (
        ((1, 2, 4, 4), (3, 3, 6, 5)),
        """
        .  .  .  .  .  .  .  .
        .  <0 >0 .  .  .  .  .
        .  oR o  y  o  <1 >1 .
        .  o  .  o  o  o  o  .
        .  o  o  o  o  .  r  .
        .  .  .  o  o  o  oY .
        """,
    ),
    (
        ((0, 2, 2, 4), (5, 2, 7, 4), (2, 3, 5, 3)),
        """
        .  .  .  .  .  .  .  .
        <0 .  >0 .  .  <1 .  >1
        oG o  r  .  .  g  o  oR
        o  .  o  y  oY o  .  o
        oG o  o  x2 .  o  g  o
        """,
    ),
    (
        ((1, 1, 3, 3), (3, 3, 5, 5), (3, 1, 6, 1), (1, 3, 1, 5)),
        """
        .  <0 >0 .  .  .  .  .
        .  oY o  o  o  o  r  x2
        .  g  .  o  <1 >1 .  .
        .  o  o  o  o  y  .  .
        .  o  .  o  .  o  .  .
        .  oR .  o  o  oG .  .
        .  x3 .  .  .  .  .  .
        """,
    ),
)

CELL = 8
BACKGROUND = 5
TILE_COLOURS = {"o": 2, "r": 8, "y": 11, "g": 14}
TRACK_COLOURS = (9, 15, 10, 7)

SOCKET = "##....## #......# ........ ........ ........ ........ #......# ##....##"
BUTTONS = {
    ">": ("clockwise", "##.... ####.. ###### ###### ####.. ##...."),
    "<": ("anticlockwise", "....## ..#### ###### ###### ..#### ....##"),
    "x": ("mirror", "#....# ##..## ###### ###### ##..## #....#"),
}


def picture(rows: str, colour: int) -> NDArray[np.int8]:
    return np.array([[colour if c == "#" else -1 for c in row] for row in rows.split()], dtype=np.int8)


def outline(left: int, top: int, right: int, bottom: int) -> list[Cell]:
    """The cells round a box, clockwise from its top left corner. A flat box is a straight track."""
    cells = [(x, top) for x in range(left, right)] + [(right, y) for y in range(top, bottom)]
    cells += [(x, bottom) for x in range(right, left, -1)] + [(left, y) for y in range(bottom, top, -1)]
    return list(dict.fromkeys(cells))


def draw_tracks(boxes: tuple[Box, ...]) -> Sprite:
    pixels = np.full((64, 64), -1, dtype=np.int8)
    for box, colour in zip(boxes, TRACK_COLOURS, strict=False):
        left, top, right, bottom = (CELL * edge + 3 for edge in box)
        pixels[[top, top + 1, bottom, bottom + 1], left : right + 2] = colour
        pixels[top : bottom + 2, [left, left + 1, right, right + 1]] = colour
    return Sprite(pixels, name="tracks", layer=-1)


def build_level(boxes: tuple[Box, ...], art: str) -> Level:
    sprites = [draw_tracks(boxes)]
    tracks = {}
    for row, line in enumerate(art.strip().splitlines()):
        for column, word in enumerate(line.split()):
            x, y = CELL * column, CELL * row
            if word[0] in BUTTONS:
                (kind, shape), track = BUTTONS[word[0]], int(word[1])
                name, pixels = f"{kind}-{track}", picture(shape, TRACK_COLOURS[track])
                sprites.append(Sprite(pixels, name=name, x=x + 1, y=y + 1, tags=[kind, "button", "sys_click"]))
                tracks[name] = tuple("tile-{}-{}".format(*cell) for cell in outline(*boxes[track]))
            elif word[0] in TILE_COLOURS:
                pixels = np.full((4, 4), TILE_COLOURS[word[0]], dtype=np.int8)
                sprites.append(Sprite(pixels, name=f"tile-{column}-{row}", x=x + 2, y=y + 2, tags=["tile"]))
                if word[1:]:
                    pixels = picture(SOCKET, TILE_COLOURS[word[1].lower()])
                    sprites.append(Sprite(pixels, name=f"socket-{column}-{row}", x=x, y=y, tags=["socket"]))
    return Level(sprites, grid_size=(64, 64), data={"tracks": tracks})


def permute(kind: str, colours: list[int]) -> list[int]:
    if kind == "clockwise":
        return colours[-1:] + colours[:-1]
    if kind == "anticlockwise":
        return colours[1:] + colours[:1]
    return colours[::-1]


def colour_of(sprite: Sprite) -> int:
    return int(sprite.pixels[0, 0])


def cell_of(sprite: Sprite) -> Cell:
    return sprite.x // CELL, sprite.y // CELL


class Ring(ARCBaseGame):
    def __init__(self) -> None:
        camera = Camera(background=BACKGROUND, letter_box=BACKGROUND)
        super().__init__("ring", [build_level(*level) for level in LEVELS], camera, available_actions=[6])

    def step(self) -> None:
        if self.action.id == GameAction.ACTION6:
            point = self.camera.display_to_grid(self.action.data.get("x", -1), self.action.data.get("y", -1))
            if point is not None:
                self.click((point[0] // CELL, point[1] // CELL))
        self.complete_action()

    def click(self, cell: Cell) -> None:
        for button in self.current_level.get_sprites_by_tag("button"):
            if cell_of(button) == cell:
                self.press(button)
                if self.is_solved():
                    self.next_level()
                return

    def press(self, button: Sprite) -> None:
        # Colours move and sprites stay, so two boards that look alike are the same state.
        by_name = {tile.name: tile for tile in self.current_level.get_sprites_by_tag("tile")}
        tiles = [by_name[name] for name in self.current_level.get_data("tracks")[button.name] if name in by_name]
        for tile, colour in zip(tiles, permute(button.tags[0], [colour_of(tile) for tile in tiles]), strict=True):
            tile.pixels.fill(colour)

    def is_solved(self) -> bool:
        level = self.current_level
        held = {cell_of(tile): colour_of(tile) for tile in level.get_sprites_by_tag("tile")}
        return all(held.get(cell_of(socket)) == colour_of(socket) for socket in level.get_sprites_by_tag("socket"))

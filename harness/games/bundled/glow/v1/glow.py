"""Glow: light every lamp.

A click on a lamp switches the lamps under a pattern centred on it. Each level has its own pattern.
It is never drawn, so the player learns it from what the clicks do.
"""

import numpy as np
from arcengine import ARCBaseGame, Camera, GameAction, Level, Sprite
from numpy.typing import NDArray

# Each level is its pattern, in rows of three, and its board: * a lit lamp, o a dark one.
LEVELS = (
    (
        ".#. ### .#.",
        """
        oo*
        o*o
        *oo
        """,
    ),
    (
        "#.# .#. #.#",
        """
        .oo.
        o**o
        o**o
        .oo.
        """,
    ),
    (
        ".#. .## ...",
        """
        ..o..
        .o*o.
        o*o*o
        .o*o.
        ..o..
        """,
    ),
    (
        "#.. .## #..",
        """
        .***.
        *ooo*
        .***.
        """,
    ),
)

CELL = 11
BACKGROUND = 5

# Pictures are rows of hexadecimal colours; a dot is transparent.
LIT = "..ccccc.. .cbbbbbc. cbb000bbc cb00000bc cb00000bc cb00000bc cbb000bbc .cbbbbbc. ..ccccc.."
DARK = "..33333.. .3444443. 344444443 344fff443 344fff443 344fff443 344444443 .3444443. ..33333.."
LAMPS = {
    symbol: tuple(tuple(-1 if c == "." else int(c, 16) for c in row) for row in rows.split())
    for symbol, rows in (("*", LIT), ("o", DARK))
}


def picture(symbol: str) -> NDArray[np.int8]:
    return np.array(LAMPS[symbol], dtype=np.int8)


def build_level(pattern: str, art: str) -> Level:
    rows = art.split()
    left, top = (66 - CELL * len(rows[0])) // 2, (66 - CELL * len(rows)) // 2
    lamps = [
        Sprite(picture(symbol), name=f"lamp-{x}-{y}", x=left + CELL * x, y=top + CELL * y, tags=["lamp", "sys_click"])
        for y, row in enumerate(rows)
        for x, symbol in enumerate(row)
        if symbol in LAMPS
    ]
    offsets = tuple((x - 1, y - 1) for y, row in enumerate(pattern.split()) for x, c in enumerate(row) if c == "#")
    return Level(lamps, grid_size=(64, 64), data={"pattern": offsets})


def is_lit(lamp: Sprite) -> bool:
    return int(lamp.pixels[4, 4]) == LAMPS["*"][4][4]


def covers(lamp: Sprite, x: int, y: int) -> bool:
    height, width = lamp.pixels.shape
    return bool(0 <= x - lamp.x < width and 0 <= y - lamp.y < height)


class Glow(ARCBaseGame):
    def __init__(self) -> None:
        camera = Camera(background=BACKGROUND, letter_box=BACKGROUND)
        super().__init__("glow", [build_level(*level) for level in LEVELS], camera, available_actions=[6])

    def step(self) -> None:
        if self.action.id == GameAction.ACTION6:
            point = self.camera.display_to_grid(self.action.data.get("x", -1), self.action.data.get("y", -1))
            if point is not None:
                self.click(*point)
        self.complete_action()

    def click(self, x: int, y: int) -> None:
        lamps = self.current_level.get_sprites_by_tag("lamp")
        clicked = next((lamp for lamp in lamps if covers(lamp, x, y)), None)
        if clicked is None:
            return
        pattern = self.current_level.get_data("pattern")
        switched = {(clicked.x + CELL * dx, clicked.y + CELL * dy) for dx, dy in pattern}
        for lamp in lamps:
            if (lamp.x, lamp.y) in switched:
                lamp.pixels = picture("o" if is_lit(lamp) else "*")
        if all(is_lit(lamp) for lamp in lamps):
            self.next_level()

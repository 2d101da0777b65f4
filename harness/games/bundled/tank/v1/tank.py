"""Tank: drive to the exit before the budget runs out.

A move costs 1, a change of direction 1 more, and entering mud 2 more. Fuel refunds 6, never below zero.
The last key opens the gates. The move onto the exit is free. The tank's facing is never drawn, and it
outlasts the level: only a new play puts it back.
"""

import numpy as np
from arcengine import ARCBaseGame, Camera, GameAction, Level, RenderableUserDisplay, Sprite
from numpy.typing import NDArray

MOVE_COST, TURN_COST, MUD_COST, REFUND = 1, 1, 2, 6

UP, DOWN, LEFT, RIGHT = range(4)
FACINGS = {GameAction.ACTION1: UP, GameAction.ACTION2: DOWN, GameAction.ACTION3: LEFT, GameAction.ACTION4: RIGHT}
STEPS = ((0, -1), (0, 1), (-1, 0), (1, 0))

# Each level is its cap and its map: # wall, ~ mud, T tank, E exit, F fuel, K key, G gate.
LEVELS = (
    (
        16,
        """
        #######
        #T..###
        #...#E#
        #.#...#
        #######
        """,
    ),
    (
        10,
        """
        #########
        #T.....F#
        #.#####.#
        #.F#E...#
        #########
        """,
    ),
    (
        24,
        """
        #########
        #...F...#
        #.#####.#
        #T~~~~~.#
        #######.#
        #####E..#
        #########
        """,
    ),
    (
        24,
        """
        ##########
        #K..#...F#
        #.#.~.##.#
        #F..T...K#
        ###.#.#~##
        #EG...#F##
        ##########
        """,
    ),
    (
        26,
        """
        ############
        #K..F..F..K#
        #.#..##..#.#
        #F...~~...F#
        #..#.T..#..#
        #.F..##..F.#
        #K..F..F...#
        ##########G#
        #E...~.....#
        ############
        """,
    ),
)

CELL = 5
WALL, BACKGROUND, MUD = 3, 4, 13
GAUGE_FULL, GAUGE_EMPTY, GAUGE_UNITS = 12, 3, 30

# Pictures are rows of hexadecimal colours; a dot is transparent.
GROUND = {
    "#": "33333 33333 33333 33333 33333",
    "~": "ddddd d5ddd ddddd ddd5d ddddd",
    ".": "55555 55555 55455 55555 55555",
}
THINGS = {
    "T": ("tank", "99.99 9aaa9 .a0a. 9aaa9 99.99"),
    "E": ("exit", "eeeee e555e e5e5e e555e eeeee"),
    "F": ("fuel", "..0.. .ccc. .ccc. .ccc. ....."),
    "K": ("key", "..... bbb.. b5bbb bbb.b ....."),
    "G": ("gate", "bbbbb b5b5b b5b5b b5b5b bbbbb"),
}


def picture(rows: str) -> NDArray[np.int8]:
    return np.array([[-1 if c == "." else int(c, 16) for c in row] for row in rows.split()], dtype=np.int8)


def build_level(cap: int, art: str) -> Level:
    rows = art.split()
    ground = np.block([[picture(GROUND.get(c, GROUND["."])) for c in row] for row in rows])
    left, top = (64 - ground.shape[1]) // 2, (58 - ground.shape[0]) // 2
    sprites = [Sprite(ground, name="ground", x=left, y=top, layer=-1, tags=["ground"])]
    for row, line in enumerate(rows):
        for column, symbol in enumerate(line):
            if symbol in THINGS:
                kind, pixels = THINGS[symbol]
                name = kind if symbol in "TE" else f"{kind}-{column}-{row}"
                x, y = left + CELL * column, top + CELL * row
                sprites.append(Sprite(picture(pixels), name=name, x=x, y=y, layer=int(symbol == "T"), tags=[kind]))
    return Level(sprites, grid_size=(64, 64), data={"cap": cap})


class Gauge(RenderableUserDisplay):
    """One mark for each unit of the cap, lit while that unit is unspent."""

    def __init__(self, game: "Tank") -> None:
        self.game = game

    def render_interface(self, frame: NDArray[np.int8]) -> NDArray[np.int8]:
        marks = frame[59:62, 2 : 2 + 2 * GAUGE_UNITS : 2]
        marks[:, : max(0, self.game.cap)] = GAUGE_EMPTY
        marks[:, : max(0, self.game.cap - self.game.spent)] = GAUGE_FULL
        return frame


class Tank(ARCBaseGame):
    def __init__(self) -> None:
        self.spent = 0
        self.cap = 0
        self.facing = RIGHT
        camera = Camera(background=BACKGROUND, letter_box=BACKGROUND, interfaces=[Gauge(self)])
        super().__init__("tank", [build_level(*level) for level in LEVELS], camera, available_actions=[1, 2, 3, 4])

    def on_set_level(self, level: Level) -> None:
        self.spent = 0
        self.cap = level.get_data("cap")

    def full_reset(self) -> None:
        self.facing = RIGHT
        super().full_reset()

    def step(self) -> None:
        if self.action.id in FACINGS:
            self.drive(FACINGS[self.action.id])
        self.complete_action()

    def drive(self, facing: int) -> None:
        level = self.current_level
        cost = MOVE_COST if facing == self.facing else MOVE_COST + TURN_COST
        self.facing = facing
        tank = level.get_sprites_by_name("tank")[0]
        x, y = tank.x + CELL * STEPS[facing][0], tank.y + CELL * STEPS[facing][1]
        ground = self.ground_at(x, y)
        things = {s.tags[0]: s for s in level.get_sprites() if s.x == x and s.y == y}
        if ground != WALL and "gate" not in things:
            tank.set_position(x, y)
            if "exit" in things:
                self.next_level()
                return
            if ground == MUD:
                cost += MUD_COST
            if "fuel" in things:
                level.remove_sprite(things["fuel"])
                cost -= REFUND
            if "key" in things:
                self.take_key(things["key"])
        self.spent = max(0, self.spent + cost)
        if self.spent > self.cap:
            self.lose()

    def ground_at(self, x: int, y: int) -> int:
        ground = self.current_level.get_sprites_by_name("ground")[0]
        height, width = ground.pixels.shape
        row, column = y - ground.y, x - ground.x
        return int(ground.pixels[row, column]) if 0 <= row < height and 0 <= column < width else WALL

    def take_key(self, key: Sprite) -> None:
        level = self.current_level
        level.remove_sprite(key)
        if not level.get_sprites_by_tag("key"):
            for gate in level.get_sprites_by_tag("gate"):
                level.remove_sprite(gate)

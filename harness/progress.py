"""How long work tells its caller where it is."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]
"""Called with what is being counted, how many are done, and how many there are if that is known."""

NOTE = "note: "
"""What begins with this is not counted, but is a sentence to show at once."""


def silent(what: str, done: int, total: int | None) -> None:
    pass

"""Further reasons to refuse a registration of kind `play`. Each module of this package sets `GUARD`."""

from harness.discovery import modules_in
from harness.runs.register import Guard


def guards() -> list[Guard]:
    return [module.GUARD for module in modules_in(__name__)]

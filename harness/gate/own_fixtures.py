"""A user's own evidence in the gate.

DIR/honest/NAME[.zip]          must hold
DIR/forged/CHECK/NAME[.zip]    must be rejected by the check named CHECK
DIR/games/, DIR/trust          if present, are given to each audit
"""

import functools
from collections.abc import Callable
from pathlib import Path

from harness.audit.case import Options
from harness.claims import Verdict
from harness.gate.cases import Case, audit_alone
from ledger.errors import BadInput, Failure


def trials(folder: Path) -> list[tuple[Case, Callable[[], Case]]]:
    games, trust = folder / "games", folder / "trust"
    options = Options(games=games if games.is_dir() else None, trust=trust if trust.is_file() else None)
    found = [(Case(path.name, "own", "honest", Verdict.HOLDS), path) for path in _evidence(folder / "honest")]
    for check in _evidence(folder / "forged"):
        if not _evidence(check) or (check / "log.jsonl").exists() or check.name in list(Verdict):
            raise BadInput(f"{check} should be a folder, named for the check that must reject the evidence in it.")
        found += [(Case(path.name, "own", "forgery", check.name), path) for path in _evidence(check)]
    if not found:
        raise BadInput(f"{folder} has no evidence under honest/ or forged/CHECK/.")
    return [(case, functools.partial(_try, case, path, options)) for case, path in found]


def _evidence(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() not in (".md", ".txt"))


def _try(case: Case, path: Path, options: Options) -> Case:
    try:
        return case.judged(audit_alone(path, options))
    except Failure as failure:
        return case.ended("failed", str(failure))

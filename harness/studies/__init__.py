"""Registrations whose `kind` is not `play`. Each module of this package sets `STUDY`."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.discovery import modules_in
from harness.progress import Progress
from harness.runs.workspace import Workspace


@dataclass(frozen=True)
class Study:
    """Results are dataclasses: their fields are the JSON, and their `str` is what the terminal shows."""

    kind: str
    register: Callable[[Workspace, Path], Any]
    """The result has `name` and `id`."""
    names: Callable[[Workspace], list[str]]
    """What is registered under this kind. All kinds share one set of names."""
    run: Callable[[Workspace, str, bool, Progress], Any]
    """Takes the name, and whether to resume. The result has `outcome`."""
    dry_run: Callable[[Workspace, str, bool], Any] | None = None


@functools.cache
def studies() -> dict[str, Study]:
    return {module.STUDY.kind: module.STUDY for module in modules_in(__name__)}

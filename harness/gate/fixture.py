"""Honest evidence, made afresh, and the forgeries that are tried on it."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from harness import api, project
from harness.audit.case import Options
from harness.gate.forge import Forge
from harness.runs.views import RunView
from harness.runs.workspace import Workspace
from ledger.errors import Check

Anchor = Literal["none", "checkpoint", "repository", "trust file"]
"""What the auditor must hold, apart from the evidence, to see a forgery."""


class Stage:
    """A git project with its own ledger and keys, in which a fixture does honest work."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.project = folder, folder / "project"
        self.project.mkdir(parents=True)
        project.start_repository(self.project)
        self.workspace = Workspace(folder / "evidence", folder / "games", folder / "keys")
        self.options = Options()
        """How this fixture and its forgeries are audited."""
        self.trust = folder / "trust"

    def commit(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            (self.project / name).parent.mkdir(parents=True, exist_ok=True)
            (self.project / name).write_text(text, encoding="utf-8")
        project.commit(self.project, "Add files", *files, plain=True)

    def register(self, name: str, text: str) -> None:
        """`text` is the registration's TOML, without its name."""
        self.commit({f"{name}.toml": f'name = "{name}"\n{text}'})
        api.register(self.workspace, self.project / f"{name}.toml")

    def run(self, name: str) -> RunView:
        return api.run(self.workspace, name)

    def forge(self) -> Forge:
        return Forge(self.workspace, self.folder)

    def holding(self, anchor: Anchor) -> Options:
        held: dict[Anchor, Options] = {
            "none": self.options,
            "checkpoint": dataclasses.replace(self.options, since=(self.workspace.ledger / "checkpoint",)),
            "repository": dataclasses.replace(self.options, repo=self.project),
            "trust file": dataclasses.replace(self.options, trust=self.trust),
        }
        return held[anchor]


Edit = Callable[[Forge], None]


@dataclass(frozen=True)
class Forgery:
    name: str
    edit: Edit
    check: Check | None
    """The check that must reject it. None where the audit can only say `unchecked`."""
    anchor: Anchor = "none"

    @property
    def description(self) -> str:
        return " ".join((self.edit.__doc__ or "").split())


@dataclass
class Fixture:
    name: str
    build: Callable[[Stage], None]
    slow: bool = False
    """It takes too long, or needs too much installed, for the default gate."""
    unseen: tuple[str, ...] = ()
    """Changes of the sweep that leave a valid history, such as `start.sandboxed` or `drop end`. See docs/gate.md."""
    forgeries: list[Forgery] = field(default_factory=list)

    def forgery(self, check: Check | None, anchor: Anchor = "none") -> Callable[[Edit], Edit]:
        """The function's name and docstring describe the forgery. With an anchor, it must also pass unseen without."""

        def add(edit: Edit) -> Edit:
            self.forgeries.append(Forgery(edit.__name__.replace("_", "-"), edit, check, anchor))
            return edit

        return add

"""What is installed here, and what each missing part would enable."""

import importlib.util
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version

from harness import sandbox, toolchain
from harness.games.catalogue import catalogue
from harness.games.host.client import shared_host
from harness.proofs import lean
from harness.runs.workspace import Workspace
from ledger.errors import CannotCheck, Failure

INSTALL = "proofbook doctor --install"


@dataclass(frozen=True)
class Part:
    name: str
    present: bool
    detail: str
    enables: str
    advice: str
    """How to get it, if it is missing."""
    installable: bool
    """`install` fetches it."""


def doctor(workspace: Workspace, *, install: bool = False) -> list[Part]:
    """Each tool is run, not only found. Nothing is downloaded unless `install`, and no key is shown or tried."""
    rows: list[tuple[str, Callable[[], str], str, str]] = [
        ("git", _git, "register and run", "Install git with your system's package manager."),
        ("sandbox", lambda: sandbox.require().program, "agents' commands, world models and others' games", INSTALL),
        ("engine", _engine, "every play, search and audit", INSTALL),
        ("Lean", lambda: str(lean.find().version), "proof, certify, model transfer, mutate, demo --full", INSTALL),
        ("public games", lambda: _games(workspace), "runs on the public games", "proofbook games fetch"),
        ("Ray", _ray, "--cluster", 'In a clone: pip install ".[ray]"'),
        ("Anthropic key", lambda: _key("ANTHROPIC_API_KEY"), "paid runs with Claude", "Set ANTHROPIC_API_KEY."),
        ("ARC key", lambda: _key("ARC_API_KEY"), "games fetch and hosted runs", "Set ARC_API_KEY."),
    ]
    parts = []
    absent = {} if install else _downloads()
    for name, probe, enables, advice in rows:
        try:
            if tool := absent.get(name):
                raise CannotCheck(f"It needs {tool.name}, a download of about {tool.megabytes} MB.")
            parts.append(Part(name, True, probe(), enables, "", advice == INSTALL))
        except Failure as failure:
            parts.append(Part(name, False, str(failure), enables, advice, advice == INSTALL))
    return parts


def _downloads() -> dict[str, toolchain.Tool]:
    """What trying each part could fetch."""
    needed = {}
    if sys.platform == "linux" and not toolchain.BUBBLEWRAP.installed:
        trial = sandbox.Sandbox("bwrap").wrap(["true"], sandbox.Policy())
        if not shutil.which("bwrap") or subprocess.run(trial, capture_output=True).returncode:
            needed["sandbox"] = needed["engine"] = toolchain.BUBBLEWRAP
    if not (importlib.util.find_spec("arcengine") or toolchain.ENGINE.installed):
        needed["engine"] = toolchain.ENGINE
    if not (os.environ.get(lean.SETTING) or lean.TOOL.installed):
        needed["Lean"] = lean.TOOL
    return needed


def _git() -> str:
    if program := shutil.which("git"):
        return program
    raise CannotCheck("It is not on PATH.")


def _engine() -> str:
    return ", ".join(f"{name} {number}" for name, number in shared_host().versions.items())


def _games(workspace: Workspace) -> str:
    library, public = workspace.library(), catalogue().public
    held = sum(library.holding(identity) is not None for identity in public)
    found = f"{held} of {len(public)} are in {workspace.games}."
    if held < len(public):
        raise CannotCheck(found)
    return found


def _ray() -> str:
    if importlib.util.find_spec("ray"):
        return version("ray")
    raise CannotCheck("It is not installed.")


def _key(name: str) -> str:
    if os.environ.get(name, "").strip():
        return f"{name} is set."
    raise CannotCheck("It is not set.")

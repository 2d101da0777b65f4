"""`bench proof` and `bench certificate`."""

import dataclasses
import functools
import os
import resource
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from harness.bench.measure import Bench, Result, compare, timed, timed_command
from harness.bench.suites.replay import PROOFBOOK
from harness.data import data_folder
from harness.executor import LocalProcesses, Lost, Task
from harness.proofs import certificate, lean
from harness.proofs.graph import reach
from harness.proofs.synthetic import sealed_graph
from harness.proofs.table import tabulate
from ledger.errors import CannotCheck

_STATES, _ACTIONS, _CAP = 905_587, 13, 18
_LISTED_STATES, _CHUNK = 400, 100


def proof(bench: Bench) -> Iterator[Result]:
    """CPU seconds of the whole `proofbook proof` command on fixtures/proofs/OkPlain.lean, ledger included, beside
    `lake build` and `leanchecker` on the same files. Each starts from sources alone; the best of five counts."""
    programs, ours, theirs = lean.find().prefix / "bin", [], []
    for attempt in range(5):
        bench.progress("proof", attempt, 5)
        (folder := bench.scratch / str(attempt)).mkdir()
        for name in ("Spec.lean", "OkPlain.lean"):
            shutil.copyfile(data_folder("fixtures") / "proofs" / name, folder / name)
        (folder / "lakefile.toml").write_text(
            'name = "bench"\n[[lean_lib]]\nname = "Spec"\n[[lean_lib]]\nname = "OkPlain"'
        )
        arguments = "proof OkPlain.lean --spec Spec.lean --statement Game.Claim --theorem verdict --ledger evidence"
        ours.append(_seconds(folder, *PROOFBOOK, *arguments.split()))
        built = _seconds(folder, programs / "lake", "build", "OkPlain")
        theirs.append(built + _seconds(folder, programs / "lake", "env", "leanchecker", "OkPlain"))
    yield compare("proof: a small proof", min(ours), min(theirs), "s", at_most=1.5)


def certificates(bench: Bench) -> Iterator[Result]:
    """A random graph of 905,587 states and 13 actions, sealed at cap 18, from arrays to the kernel's theorem:
    numbering, encoding, reading back, loading and checking, in CPU time. The baseline has the same kernel check 5,200
    such edges as Lean lists of 100, against a potential in a search tree, less Lean's start-up. Memory adds the peaks
    of Python and the checker."""
    lean.find()
    bench.progress("certificate", 0, 4)
    seconds, megabytes = _in_fresh_process(_STATES)
    bench.progress("certificate", 1, 4)
    rate = _STATES * _ACTIONS / seconds
    yield compare("certificate: 11.8 M edges", rate, _edge_list_rate(bench.scratch), "edges/s", at_least=1000)
    yield compare("certificate: peak memory", megabytes, 2000, "MB", at_most=1)
    bench.progress("certificate", 2, 4)
    yield compare("certificate: one wrong edge refused", _refuses_wrong_edge(), 1, "refusals", at_least=1)
    bench.progress("certificate", 3, 4)
    yield compare("certificate: ten times the edges", _in_fresh_process(10 * _STATES)[0], seconds, "s", at_most=12)


def _in_fresh_process(states: int) -> tuple[float, float]:
    """So that the peak of memory is this job's own."""
    ((_, result),) = LocalProcesses(1).run([Task(functools.partial(_certify, states))])
    if isinstance(result, Lost):
        raise CannotCheck(f"Cannot certify {states:,} states. {result.reason}")
    return result


def _certify(states: int) -> tuple[float, float]:
    graph, seal = sealed_graph(states, _ACTIONS, _CAP)
    seconds = timed(lambda: certificate.certify(graph, seal)).cpu
    peak = sum(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e6


def _refuses_wrong_edge() -> int:
    graph, seal = sealed_graph(_STATES, _ACTIONS, _CAP)
    honest = certificate.propose(graph, seal)
    rows = honest.table.states
    # At cost 1, to the first row that is two layers on.
    state = rows[honest.firsts[10]]
    graph.successors[3, state], graph.labels[3, state] = rows[honest.firsts[12]], 1
    return int(certificate.check(dataclasses.replace(honest, table=tabulate(graph, rows))).code == "escape")


def _edge_list_rate(folder: Path) -> float:
    graph, seal = sealed_graph(_LISTED_STATES, _ACTIONS, _CAP)
    least = np.minimum(reach(graph, seal.cap).least, _CAP + 1).tolist()

    def tree(low: int, high: int) -> str:
        middle = (low + high) // 2
        return (
            f"(.leaf {least[low]})"
            if high - low == 1
            else f"(.branch {middle} {tree(low, middle)} {tree(middle, high)})"
        )

    edges = [
        f"({state}, {successor % graph.states}, {graph.labels[action, state] if successor >= 0 else _CAP + 1})"
        for (action, state), successor in np.ndenumerate(graph.successors)
    ]
    lines = [
        "set_option Elab.async false",
        f"noncomputable def least : Lean.RArray Nat := {tree(0, graph.states)}",
        "noncomputable def ok (edges : List (Nat × Nat × Nat)) : Bool :=",  # noqa: RUF001
        "  edges.all fun (state, successor, cost) => least.get successor ≤ least.get state + cost",
    ]
    (folder / "Empty.lean").write_text("", encoding="utf-8")
    for first in range(0, len(edges), _CHUNK):
        lines.append(f"theorem ok{first} : ok [{', '.join(edges[first : first + _CHUNK])}] = true := by decide +kernel")
    (folder / "Edges.lean").write_text("\n".join(lines), encoding="utf-8")
    program = lean.find().program
    return len(edges) / (_seconds(folder, program, "Edges.lean") - _seconds(folder, program, "Empty.lean"))


def _seconds(folder: Path, *command: str | Path) -> float:
    return timed_command(command, os.environ | {"XDG_CONFIG_HOME": str(folder / "config")}, folder=folder).cpu


SUITES = {"proof": proof, "certificate": certificates}

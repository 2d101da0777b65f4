"""The falsifier beside Z3 alone."""

import functools
import itertools
import json
import operator
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

from harness.bench.measure import Bench, Result, compare, timed
from harness.bench.suites.replay import PROOFBOOK
from harness.data import data_folder
from harness.expr.tree import Apply, Node
from harness.refute import plain
from harness.refute.cases import Effort
from harness.refute.decide import decide, decide_all
from harness.refute.evidence import Decision
from harness.refute.formal import Formal, Problem
from harness.refute.gallery import EXAMPLES
from harness.refute.inputs import read_claims
from harness.refute.solver import library
from ledger.errors import CannotCheck

_SPEED_UP, _REPEATS = 100, 5
_SCRIPT = """
import json, sys, z3
for text in json.load(sys.stdin):
    solver = z3.Solver()
    solver.from_string(text)
    print(solver.check())
"""


def _direct(problem: Problem) -> Any:
    """What a user of Z3 would write: its own operators, and one query. Raises KeyError for what it lacks."""
    z3 = library()
    names = {name: (z3.Int if span.integer else z3.Real)(name) for name, span in problem.domain.items()}
    operations: dict[str, Callable[..., Any]] = {
        "+": operator.add, "-": operator.sub, "*": operator.mul, "%": operator.mod, "neg": operator.neg,
        "/": lambda a, b: Fraction(a) / b if isinstance(a, int) and isinstance(b, int) else a / b,
        "**": lambda a, n: functools.reduce(operator.mul, [a] * n), "abs": z3.Abs, "==": operator.eq, "!=": operator.ne,
        "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "and": z3.And, "or": z3.Or,
        "not": z3.Not,
    }  # fmt: skip

    def term(node: Node) -> Any:
        if isinstance(node, Apply):
            return operations[node.operator](*map(term, node.operands))
        return names[node] if isinstance(node, str) else int(node) if node.denominator == 1 else node

    solver = z3.Solver()
    solver.add(*map(term, problem.assumptions), z3.Not(term(problem.claim)))
    for name, span in problem.domain.items():
        ends = (operator.ge, span.low), (operator.le, span.high)
        solver.add(*(sign(names[name], end) for sign, end in ends if end is not None))
    return solver


def _least(work: Callable[[], object]) -> float:
    return min(timed(work).cpu for _ in range(_REPEATS))


def _euler() -> Result:
    formal, found = plain.translate(EXAMPLES["euler"]), list[tuple[int, Decision]]()
    ours = _least(lambda: found.extend(decide_all([formal], Effort())))
    if any(decision.verdict != "refuted" for _, decision in found):
        raise CannotCheck("The falsifier did not find Euler's counterexample.")
    spent, answer = 0.0, None
    for tries in itertools.count():  # Z3's limit is on wall time, so on a busy machine it starts again with more.
        solver = _direct(Problem.of(formal))
        solver.set("timeout", int(1000 * ours * _SPEED_UP * 1.1 * 2**tries))
        answers: list[Any] = []
        spent = timed(lambda: answers.append(solver.check())).cpu  # noqa: B023
        if (answer := answers[0]) != library().unknown or spent >= ours * _SPEED_UP or tries == 4:
            break
    stopped = "Z3 was stopped with no answer to Euler's claim, so that ratio is a lower bound."
    note = stopped if answer == library().unknown else ""
    return compare("falsify: Euler's fifth powers", 1 / ours, 1 / spent, "claims/CPU s", at_least=_SPEED_UP, note=note)


def _easy(bench: Bench) -> Iterator[Result]:
    path, formals, texts = bench.scratch / "easy.jsonl", list[Formal](), []
    for asked in read_claims(data_folder("fixtures") / "claims" / "easy.jsonl"):
        try:
            assert asked.formal
            texts.append(_direct(Problem.of(asked.formal)).sexpr())
            formals.append(asked.formal)
        except KeyError:
            continue
    problems = [Problem.of(formal) for formal in formals]
    ours = _least(lambda: [decide(formal, Effort()) for formal in formals])
    direct = _least(lambda: [_direct(problem).check() for problem in problems])
    name = f"falsify: {len(formals)} easy claims"
    yield compare(f"{name}, in one process", 1000 * ours, 1000 * direct, "CPU ms", at_most=2)

    path.write_bytes(b"\n".join(formal.encode() for formal in formals))
    ledgers = (bench.scratch / f"ledger{number}" for number in itertools.count())
    start = [*PROOFBOOK, "falsify", str(path), "--ledger"]
    environment = os.environ | {"XDG_CONFIG_HOME": str(bench.scratch), "PYTHONDONTWRITEBYTECODE": ""}

    def command() -> None:
        done = subprocess.run([*start, next(ledgers)], env=environment, capture_output=True, text=True)
        if done.stdout.count("Checked: ") != len(formals):
            raise CannotCheck(f"The command failed. {done.stderr}")

    script = functools.partial(subprocess.run, [sys.executable, "-c", _SCRIPT], input=json.dumps(texts).encode())
    ours, direct = _least(command), _least(lambda: script(capture_output=True, check=True))
    name = f"{name}, the command and its ledger beside a Z3 script"
    yield compare(name, 1000 * ours, 1000 * direct, "CPU ms", at_most=2)


def falsify(bench: Bench) -> Iterator[Result]:
    """CPU time with that of child processes, the least of five rounds, with libraries imported beforehand except in
    the last row. Euler's claim is decided in a worker, as the command does it. The easy claims are those of
    fixtures/claims/easy.jsonl that Z3's own operators can state. Z3 gets one query for each, with no parsing; the
    falsifier also parses, confirms each counterexample and shows that the assumptions can be met.
    """
    import numpy  # noqa: F401 - as Z3 is, it is loaded before the clock starts

    library()
    bench.progress("Euler's claim", 0, None)
    yield _euler()
    bench.progress("easy claims", 0, None)
    yield from _easy(bench)


SUITES = {"falsify": falsify}

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from harness.cli.kit import PATH, STATUS_OF, Output, command, one_line, progress

if TYPE_CHECKING:
    from collections.abc import Iterator
    from pathlib import Path

    from harness.proofs.prove import ProofResult
    from harness.proofs.sealed import CertifyResult
    from harness.runs.workspace import Workspace

_POSITIVE = click.IntRange(1, 10**9)


@command("proof")
@click.argument("files", metavar="FILE...", type=PATH, nargs=-1, required=True)
@click.option("--registration", metavar="NAME", help="Take the spec, statement and theorem from this registration.")
@click.option("--spec", type=PATH, metavar="FILE", multiple=True, help="What the statement means.")
@click.option("--statement", metavar="NAME", help="A `def NAME : Prop` of the spec.")
@click.option("--theorem", metavar="NAME", help="The submitted theorem that should prove it.")
@click.option("--witness", metavar="NAME", help="The theorem that shows that the premises can hold. [default: any]")
@click.option("--model", metavar="NAME", help="In place of --statement: this game of the spec cannot be won.")
@click.option("--openings", metavar="NAME", help="The model's list of opening positions.")
@click.option("--cap", type=click.IntRange(-(10**9), 10**9), metavar="N", help="Not within N, but with N + 1.")
@click.option("--root", type=PATH, metavar="DIR", help="Where module names start, if imports do not show it.")
@click.option("--timeout", type=_POSITIVE, metavar="SECONDS", default=300, help="For each module. [default: 300]")
@click.option("--memory", type=_POSITIVE, metavar="MB", default=4096, help="For each module. [default: 4096]")
def proof(
    workspace: Workspace,
    files: tuple[Path, ...],
    registration: str | None,
    spec: tuple[Path, ...],
    statement: str | None,
    theorem: str | None,
    witness: str | None,
    model: str | None,
    openings: str | None,
    cap: int | None,
    root: Path | None,
    timeout: int,
    memory: int,
) -> Output:
    """Judge an untrusted Lean proof against a trusted statement.

    The files, or folders of them, are built in a sandbox, and then replayed through the kernel without their code.

    Example: proofbook proof Mine.lean --spec Spec.lean --statement Game.Claim --theorem verdict
    """
    from harness.proofs import registered, sources
    from harness.proofs.judge import Submission, statement_of
    from harness.proofs.limits import Limits
    from harness.proofs.prove import prove
    from ledger.errors import CannotCheck

    limits = Limits(seconds=timeout, memory_megabytes=memory)
    try:
        if registration and not (spec or statement or theorem or model or openings or cap is not None):
            result = registered.submit(workspace, registration, sources.read(files, root), witness, limits, progress)
        elif spec and theorem and not registration:
            wanted = statement_of(statement, model, openings, cap)
            trusted, submitted = sources.read_groups([spec, files], root)
            result = prove(workspace, Submission(trusted, wanted, submitted, theorem, witness), limits, progress)
        else:
            raise click.UsageError("Give either --registration alone, or --spec, --theorem and the statement.")
    except CannotCheck as failure:
        return _failed("unchecked", failure)
    return Output(result, _describe_proof(result), STATUS_OF[result.verdict])


def _failed(verdict: str, failure: Exception, **fields: object) -> Output:
    data = {"verdict": verdict, "reason": str(failure), "axioms": [], "error": str(failure), **fields}
    return Output(data, [str(failure), f"Verdict: {verdict}"], STATUS_OF[verdict])


def _describe_proof(result: ProofResult) -> Iterator[str]:
    first, *rest = result.reason.splitlines()
    yield first
    yield from (f"  | {line}" for line in rest)
    if result.verdict == "holds":
        yield f"Axioms: {', '.join(result.axioms) or 'none'}"
        yield f"The statement is made of: {one_line(', '.join(result.stated_with))}"
        if others := [name for name in result.definitions if name not in result.stated_with]:
            yield f"The proof also rests on: {one_line(', '.join(others))}"
        if result.witness:
            yield f"Its premises can all hold, as {one_line(result.witness)} shows."
    yield f"Recorded as receipt {result.receipt}, with {result.toolchain}."
    yield f"Verdict: {result.verdict}"


@command("certify")
@click.argument("name", metavar="ID")
@click.option("--emit", "source", type=PATH, metavar="DIR", help="Also write the table and the proof as Lean source.")
def certify(workspace: Workspace, name: str, source: Path | None) -> Output:
    """Have Lean's kernel prove a sealed level's answer on its graph.

    ID is what `seal` printed. No play within the cap wins, and the route wins with one more; or no budget wins.

    Example: proofbook certify s3f9a0c41d2e7
    """
    from harness.proofs.sealed import certify
    from ledger.errors import CannotCheck, Refused

    try:
        result = certify(workspace, name, source=source, progress=progress)
    except (CannotCheck, Refused) as failure:
        return _failed("rejected" if isinstance(failure, Refused) else "unchecked", failure, edges=0)
    return Output(result, _describe_certificate(result))


def _describe_certificate(result: CertifyResult) -> Iterator[str]:
    yield f"Proved in Lean's kernel, of the table of {result.id} ({result.states:,} states, {result.edges:,} edges):"
    yield from (f"  {line}" for line in result.proved)
    yield f"Axioms: {', '.join(result.axioms) or 'none'}"
    yield "Still trusted:"
    yield from (f"  {one_line(line)}" for line in result.trusted)
    yield f"Recorded as receipt {result.receipt}, with {result.toolchain}."
    yield f"Verdict: {result.verdict}"


COMMANDS = (proof, certify)

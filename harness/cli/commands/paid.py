from __future__ import annotations

from typing import TYPE_CHECKING

import click

from harness.cli.kit import DONE, PATH, REJECTED, UNCHECKED, Output, command, one_line, progress, say, table

if TYPE_CHECKING:
    from pathlib import Path

    from harness.runs.reviewing import ReviewView
    from harness.runs.workspace import Workspace


@command("serve", games=True)
@click.argument("name")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="By default, any free one.")
@click.option("--token", envvar="PROOFBOOK_TOKEN", show_envvar=True, help="By default, a random one.")
@click.option("--resume", is_flag=True, help="Go on with an interrupted run.")
def serve(workspace: Workspace, name: str, port: int, token: str | None, resume: bool) -> Output:
    """Offer a registered run to an agent that you start.

    It listens on 127.0.0.1 and prints the agent's environment. The run ends when the agent closes its scorecard.
    Ctrl-C leaves it interrupted. The audit shows that the agent was not sandboxed.

    Example: proofbook serve my-agent --port 8001
    """
    import contextlib

    from harness import api
    from harness.cli.describe import describe_run
    from harness.runs.launch import Interrupted

    stack = contextlib.ExitStack()
    offer = stack.enter_context(api.serve(workspace, name, port=port, token=token, resume=resume))
    server = offer.server

    def wait() -> None:
        try:
            with stack:
                offer.wait()
        except Interrupted as stop:
            say("\n".join([*describe_run(stop.view), f"Go on with: proofbook serve {name} --resume"]), err=True)
            raise click.exceptions.Exit(UNCHECKED) from None
        say("\n".join(describe_run(offer.view())), err=True)

    found = {"run": offer.going.session.state.id, "url": server.url, "token": server.token, "env": server.environment}
    return Output(found, server.exports(), then=wait)


@command("output")
@click.argument("name", metavar="ID")
def output(workspace: Workspace, name: str) -> Output:
    """Print what an agent's command printed.

    ID is a run's id, or a registration's name for its latest run.

    Example: proofbook output my-agent
    """
    from harness.runs import views

    text = views.output(workspace, name)
    return Output({"output": text}, text.splitlines())


@command("prices", workspace=False)
@click.argument("file", type=PATH, required=False)
def prices(file: Path | None, ledger: Path) -> Output:
    """List the LLM prices that a registration pins.

    If FILE exists, it is checked and listed. If not, the prices that ship are written to it, for you to edit and to
    name as llm.prices.

    Example: proofbook prices prices.toml
    """
    from harness.llm.prices import MAX_PRICES_BYTES, Prices
    from harness.text import read_limited

    found = Prices.shipped()
    if file and file.exists():
        found = Prices.parse(read_limited(file, MAX_PRICES_BYTES), file)
    elif file:
        file.write_bytes(found.source)
    rows = [(name, p.provider, f"{p.input / 1e6:g}", f"{p.output / 1e6:g}") for name, p in found.models.items()]
    lines = [f"Dollars for a million tokens, as of {found.date}:", *table(("model", "provider", "in", "out"), rows)]
    return Output({"date": found.date, "models": found.models}, lines)


def _reviewed(view: ReviewView, status: int = DONE) -> Output:
    lines = view.output.splitlines()
    for lane in view.lanes:
        waiting = f"waits for an approval of {lane.statement}" if lane.statement else "has not passed"
        state = "has open findings" if lane.open_findings else "has passed" if lane.passed else waiting
        lines.append(f"{lane.lane} {state}")
    lines += [f"finding {f.number} ({f.lane}, {f.status}): {one_line(f.text)}" for f in view.findings]
    return Output(view, [*lines, f"{view.name} {'may' if view.passed else 'may not yet'} be launched."], status)


@command("run")
@click.argument("name")
def run_lanes(workspace: Workspace, name: str) -> Output:
    """Run the review commands that are due, and show every lane.

    It exits 1 until all lanes have passed.

    Example: proofbook review run my-agent
    """
    from harness.agents import agent_kinds
    from harness.runs import reviewing

    view = reviewing.run_lanes(workspace, name, agent_kinds(), progress)
    return _reviewed(view, DONE if view.passed else REJECTED)


@command("key")
@click.option("--name", default="reviewer", show_default=True, help="The key's name, if it is made now.")
def key(workspace: Workspace, name: str) -> Output:
    """Print your public key, for a lane that you approve.

    Example: proofbook review key
    """
    from harness.runs import reviewing

    public = str(reviewing.reviewer(workspace, name).key)
    return Output({"key": public}, [public])


@command("sign")
@click.argument("statement")
def sign(workspace: Workspace, statement: str) -> Output:
    """Approve a manifest on a machine that has no ledger.

    STATEMENT is what `review run` prints. It names the commit and the manifest's hash.

    Example: proofbook review sign proofbook-review-1:my-agent:config:...
    """
    from harness.runs import reviewing

    signature = reviewing.sign(workspace, statement)
    return Output({"signature": signature}, [signature])


@command("approve")
@click.argument("name")
@click.argument("lane")
@click.option("--signature", help="From `review sign`. By default, your own key signs.")
def approve(workspace: Workspace, name: str, lane: str, signature: str | None) -> Output:
    """Record a lane's signed approval.

    Example: proofbook review approve my-agent config
    """
    from harness.runs import reviewing

    return _reviewed(reviewing.approve(workspace, name, lane, signature))


@command("finding")
@click.argument("name")
@click.argument("lane")
@click.argument("text")
def finding(workspace: Workspace, name: str, lane: str, text: str) -> Output:
    """Record a finding. The lane must then pass again.

    Example: proofbook review finding my-agent config "The prompt names the game."
    """
    from harness.runs import reviewing

    return _reviewed(reviewing.report_finding(workspace, name, lane, text))


@command("accept")
@click.argument("name")
@click.argument("number", type=int)
@click.option("--fixture", type=PATH, required=True, help="The file in git that keeps it from coming back.")
@click.option("--reason", default="Accepted.", help="It is kept on the record.")
def accept(workspace: Workspace, name: str, number: int, fixture: Path, reason: str) -> Output:
    """Accept a finding.

    Example: proofbook review accept my-agent 1 --fixture tests/test_prompt.py
    """
    from harness.runs import reviewing

    return _reviewed(reviewing.resolve(workspace, name, number, reason, fixture))


@command("rebut")
@click.argument("name")
@click.argument("number", type=int)
@click.option("--reason", required=True, help="The evidence against it. It is kept on the record.")
def rebut(workspace: Workspace, name: str, number: int, reason: str) -> Output:
    """Rebut a finding.

    Example: proofbook review rebut my-agent 1 --reason "That name is the opaque one."
    """
    from harness.runs import reviewing

    return _reviewed(reviewing.resolve(workspace, name, number, reason))


@click.group("review", commands=[run_lanes, key, sign, approve, finding, accept, rebut])
def review() -> None:
    """Pass the reviews that a launch waits for.

    Example: proofbook review run my-agent
    """


COMMANDS = (serve, output, prices, review)

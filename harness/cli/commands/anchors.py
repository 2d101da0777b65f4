from __future__ import annotations

from typing import TYPE_CHECKING

import click

from harness.cli.kit import PATH, Output, command, group

if TYPE_CHECKING:
    from pathlib import Path

    from harness.runs.workspace import Workspace
    from ledger.anchors.receipt import Via


@command("add")
@click.argument("via", type=click.Choice(["witness", "timestamp", "git"], case_sensitive=False))
@click.argument("url")
@click.argument("key", metavar="[VKEY]", required=False)
def add(workspace: Workspace, via: Via, url: str, key: str | None) -> Output:
    """Anchor the ledger here, now and from now on.

    Example: proofbook anchor add git git@example.org:auditor/checkpoints.git
    """
    from ledger.anchors import outposts

    with workspace.writer() as log:
        made = outposts.add(log, via, url, key)
    return Output(
        {"via": via, "url": url, "size": made.size}, [f"Anchored the log up to receipt {made.size - 1} at {url}."]
    )


@command("remove")
@click.argument("url")
def remove(workspace: Workspace, url: str) -> Output:
    """Stop anchoring the ledger here.

    Example: proofbook anchor remove http://127.0.0.1:7380
    """
    from ledger.anchors import outposts

    outposts.remove(workspace.ledger, url)
    return Output({"removed": url}, [f"The ledger is no longer anchored at {url}."])


@group("anchor", add, remove)
def anchor(workspace: Workspace) -> Output:
    """Have others cosign, timestamp or keep the log's head.

    Once one is added, register, run and export anchor by themselves. This anchors now.

    Example: proofbook anchor
    """
    from ledger.anchors import outposts
    from ledger.errors import BadInput

    with workspace.writer(create=False) as log:
        if not (places := outposts.outposts(log.folder)):
            raise BadInput("The ledger has no anchor. Add one with `proofbook anchor add`.")
        size = outposts.anchor(log)[0].size
    return Output({"size": size, "anchors": places}, [f"Anchored {size} receipts at {place.url}." for place in places])


@command("rotate")
def rotate(workspace: Workspace) -> Output:
    """Sign with a new key, which the old one endorses.

    Give the new key to each witness.

    Example: proofbook key rotate
    """
    with workspace.writer(create=False) as log:
        log.rotate_key()
    return Output({"key": str(log.signer.key)}, [str(log.signer.key)])


@group("key", rotate)
def key(workspace: Workspace) -> Output:
    """Print the ledger's public key, for witnesses and auditors.

    Example: proofbook key
    """
    with workspace.reader() if workspace.ledger.exists() else workspace.writer() as log:
        found = str(log.key())
    return Output({"key": found}, [found])


@command("witness", workspace=False)
@click.option("--log", "logs", metavar="VKEY", multiple=True, required=True, help="The key of a log to follow.")
@click.option("--name", default="proofbook/witness", show_default=True, help="The name of its key, on first use.")
@click.option("--state", type=PATH, metavar="DIR", default="witness", show_default=True, help="What it has cosigned.")
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", type=click.IntRange(0, 65535), default=7380, show_default=True, help="0 picks a free one.")
def witness(logs: tuple[str, ...], name: str, state: Path, host: str, port: int, ledger: Path) -> Output:
    """Serve the C2SP tlog-witness protocol for other people's ledgers.

    A witness that the operator runs proves nothing to anyone else.

    Example: proofbook witness --log "$(proofbook key)"
    """
    from ledger.anchors.outposts import typed_key
    from ledger.anchors.witness import Witness, server

    made = Witness(state, name, [typed_key(log) for log in logs])
    listening = server(made, host, port)
    url, public = f"http://{host}:{listening.server_port}", str(made.signer.key)
    lines = [f"Listening. Operators add it with:\n  proofbook anchor add witness {url} {public}"]
    return Output({"url": url, "key": public}, lines, then=listening.serve_forever)


COMMANDS = (anchor, key, witness)

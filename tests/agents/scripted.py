"""Every conversation in these tests is scripted. They show what the harness does, and nothing about any model."""

import json

from tests.llm.server import MessagesServer, Say, tool

MODEL = "claude-haiku-4-5"
UP, DOWN, LEFT, RIGHT = (f"ACTION{number}" for number in range(1, 5))
LEVEL_ONE = [RIGHT, RIGHT, DOWN, DOWN, RIGHT, RIGHT, UP]


def call(name, /, **arguments):
    return Say([tool(name, **arguments)])


def register(book, name, *, games=("tank",), target="levels_completed >= 1", actions=100, usd=5, extra="", **agent):
    keys = {"kind": "claude", "model": MODEL, "max_tokens": 1000} | agent
    settings = "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
    top = f'games = {json.dumps(list(games))}\ntarget = "{target}"\nfalsifier = "not ({target})"\n'
    book.register(name, f"{top}[budget]\nactions = {actions}\nusd = {usd}\n[agent]\n{settings}{extra}")


def launch(book, name, script, **options):
    from harness import api

    with MessagesServer(script).as_anthropic() as server:
        view = api.run(book.workspace, name, **options)
    assert not server.objections
    assert not getattr(view, "error", None)
    return view, server


def play(book, name, script, **settings):
    register(book, name, **settings)
    return launch(book, name, script)


def results(server):
    """What each tool call was answered with, in order."""
    found = {}
    for request in server.requests:
        for block in request["messages"][-1]["content"]:
            if block["type"] == "tool_result":
                found[block["tool_use_id"]] = block
    return [f"error: {block['content']}" if block.get("is_error") else block["content"] for block in found.values()]


def told(request):
    return "\n".join(block.get("text", "") for block in request["messages"][-1]["content"])


def holds(book, **options):
    report = book.audit(**options)
    assert [(claim.id, claim.reason) for claim in report.claims if claim.verdict != "holds"] == []
    return {claim.kind: claim for claim in report.claims}

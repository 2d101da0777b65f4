"""Ledgers for the report's tests."""

import json

from harness import api
from harness.games.moves import make_move
from harness.gate.forgeries.spending import MODEL
from harness.llm.client import Client
from tests.llm.server import MessagesServer, Say, thinking, tool
from tests.support import route

MARKUP = '</script><img src=x onerror="window.hacked=1"><script>window.hacked=1</script> **`|` @everyone'


def fill(book):
    """A hit, a miss, a withdrawal, and a paid run that is interrupted. Free text is markup."""
    book.play("wins", {"tank": route("tank"), "glow": route("glow")}, hypothesis="The stored routes win.")
    book.play("misses", {"tank": route("tank")[:3]}, hypothesis=MARKUP, on_miss=MARKUP)
    book.script("dropped", {"ring": route("ring")})
    api.withdraw(book.workspace, "dropped", MARKUP)
    book.register(
        "paid",
        'games = ["tank"]\ntarget = "levels_completed >= 1"\nfalsifier = "levels_completed == 0"\n'
        f'[agent]\nkind = "external"\n[budget]\nactions = 50\nusd = 5\n[llm]\nmodels = ["{MODEL}"]\n',
    )
    say = Say([thinking("The tank faces a wall."), {"type": "text", "text": MARKUP}, tool("move", n=1)])
    with MessagesServer(lambda _: say).as_anthropic():
        try:
            with api.play(book.workspace, "paid") as run:
                for move in route("tank")[:4]:
                    Client(run.meter).create(model=MODEL, max_tokens=99, messages=[{"role": "user", "content": "Go."}])
                    run.play("tank", [move], reasoning=MARKUP.encode())
                raise KeyboardInterrupt
        except KeyboardInterrupt:
            pass


def play_traces(book, shared, games):
    traces = [json.loads(path.read_bytes()) for path in sorted((shared / "arc" / "wins").glob("*.json"))]
    book.workspace = api.Workspace(book.workspace.ledger, games)
    moves = {trace["game_id"]: [make_move(*action) for action in trace["actions"]] for trace in traces}
    return book.play("traces", moves, actions=5000, mode="practice")

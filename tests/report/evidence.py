"""Ledgers for the report's tests."""

import contextlib
import json

from msgspec.structs import replace

from harness import api
from harness.games.moves import make_move
from harness.gate.forgeries.spending import MODEL
from harness.llm.client import Client
from harness.runs.receipts import Action
from ledger import Blob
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
    with (
        MessagesServer(lambda _: say).as_anthropic(),
        contextlib.suppress(KeyboardInterrupt),
        api.play(book.workspace, "paid") as run,
    ):
        for move in route("tank")[:4]:
            Client(run.meter).create(model=MODEL, max_tokens=99, messages=[{"role": "user", "content": "Go."}])
            run.play("tank", [move], reasoning=MARKUP.encode())
        raise KeyboardInterrupt


def play_traces(book, shared, games):
    traces = [json.loads(path.read_bytes()) for path in sorted((shared / "arc" / "wins").glob("*.json"))]
    book.workspace = api.Workspace(book.workspace.ledger, games)
    moves = {trace["game_id"]: [make_move(*action) for action in trace["actions"]] for trace in traces}
    return book.play("traces", moves, actions=5000, mode="practice")


def append_actions(book, count):
    """A run of `count` made-up moves, which the audit rejects: the report has to show such a run too."""
    book.register(
        "long",
        'games = ["tank"]\ntarget = "levels_completed >= 1"\nfalsifier = "levels_completed == 0"\n'
        f'[agent]\nkind = "external"\n[budget]\nactions = {count}\n',
    )
    with contextlib.suppress(KeyboardInterrupt), api.play(book.workspace, "long") as run:
        run.play("tank", ["ACTION1"])
        raise KeyboardInterrupt
    frames = [Blob(bytes([colour]) * 4096) for colour in range(16)]
    with book.workspace.writer() as log:
        first = next(log.entries(Action)).receipt
        for start in range(1, count, 10_000):
            numbers = range(start, min(start + 10_000, count))
            log.extend([replace(first, n=first.n + n, frame=frames[n % 16]) for n in numbers])

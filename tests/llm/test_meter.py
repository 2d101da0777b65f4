import json
import socket
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from harness import api
from harness.audit.query import query
from harness.llm.client import Client, Unanswered, text_of
from harness.llm.meter import Meter, open_account
from harness.llm.receipts import NANOUSD, OverBudget
from harness.llm.transcript import Diverged, RecordEnded, Replay, Transcript
from harness.llm.upstream import Upstream
from ledger.errors import BadInput, CannotCheck, Refused
from ledger.lines import citations
from tests.llm.server import DIME_PRICES, Fail, MessagesServer, Say, thinking, tool

HELLO = [{"role": "user", "content": "hello"}]
THIRTY_CENTS = {"model": "dime", "max_tokens": 3000, "messages": HELLO}
FULL = {"input_tokens": 5, "output_tokens": 3000}


@pytest.fixture
def workspace(tmp_path):
    return api.Workspace(tmp_path / "evidence", None)


@pytest.fixture
def log(workspace):
    with workspace.writer() as opened:
        yield opened


def meter_for(log, upstream, usd=1, models=("dime", "free"), **more):
    upstreams = {"anthropic": upstream}
    return Meter.open(
        log, "test", cap_nanousd=usd * NANOUSD, models=models, prices=DIME_PRICES, upstreams=upstreams, **more
    )


def send(meter, api="messages", **changes):
    return meter.send(api, json.dumps(THIRTY_CENTS | changes).encode())


def audited(workspace):
    report = api.audit(workspace.ledger)
    assert report.verdict == "holds", [claim.reason for claim in report.claims]
    return next(claim.details for claim in report.claims if claim.kind == "spend")


def spend_until_refused(meter, **changes):
    with pytest.raises(OverBudget, match=r"could cost \$0\.30, and \$0\.90 of the \$1\.00 cap"):  # noqa: PT012
        for _ in range(10):
            send(meter, **changes)


@pytest.mark.parametrize("api_name", ["messages", "chat"])
@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    "line",
    [
        Say(usage=FULL),
        Say(fault="hang"),
        Say(fault="cut"),
        Say(fault="ends_early"),
        Say(fault="error_event"),
        Fail(307, headers={"location": "/v1/messages"}),
        Fail(500),
        Fail(200, "no message"),
    ],
    ids=lambda line: str(getattr(line, "fault", None) or getattr(line, "status", "answered")),
)
def test_a_dollar_buys_three_calls_of_thirty_cents_however_they_end(workspace, log, line, stream, api_name):
    with MessagesServer(lambda _: line) as server:
        hangs = getattr(line, "fault", None) == "hang"
        meter = meter_for(log, replace(server.upstream, idle_seconds=0.1 if hangs else 60))
        spend_until_refused(meter, api=api_name, stream=stream)
    assert len(server.requests) == 3 or (hangs and len(server.requests) < 3)
    details = audited(workspace)
    assert (details["nanousd"], details["unknown"]) == (900_000_000, 0 if line == Say(usage=FULL) else 3)


def test_the_cap_holds_across_threads_and_meters(workspace, log):
    with MessagesServer(lambda _: Say(usage=FULL)) as server, workspace.writer() as second:
        first = meter_for(log, server.upstream)
        meters = [first, Meter(second, first.account, {"anthropic": server.upstream})]
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(spend_until_refused, meters * 4))
    assert len(server.requests) == audited(workspace)["attempts"] == 3


def test_accounts_share_their_pools_cap(workspace, log):
    pool = open_account(log, "pool", NANOUSD, (), DIME_PRICES)
    with MessagesServer(lambda _: Say(usage=FULL)) as server:
        one, two = (meter_for(log, server.upstream, usd=5, pool=pool) for _ in range(2))
        send(one), send(two)
        spend_until_refused(one)
    assert len(server.requests) == 3
    assert audited(workspace)["nanousd"] == 900_000_000


def test_what_never_reached_a_model_costs_nothing(workspace, log):
    with MessagesServer([Fail(429), Fail(529), Fail(400)]) as server:
        meter = meter_for(log, server.upstream)
        with pytest.raises(Unanswered, match=r"3 attempt.*HTTP 400"):
            Client(meter).create(**THIRTY_CENTS)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        down = Meter(log, meter.account, {"anthropic": Upstream(f"http://127.0.0.1:{deaf.getsockname()[1]}")})
        assert send(down).outcome == "unsent"
    details = audited(workspace)
    assert (details["nanousd"], details["calls"], details["attempts"]) == (0, 2, 4)


def test_a_rejected_reply_and_a_good_one_are_one_call_of_two_attempts(workspace, log):
    def read(message):
        if text_of(message) != "good":
            raise BadInput("Say good.")
        return 7

    ten = {"input_tokens": 0, "output_tokens": 10}
    with MessagesServer([Say("bad", usage=ten), Say("good", usage=ten)]) as server:
        answer = Client(meter_for(log, server.upstream)).ask(read, **THIRTY_CENTS)
    assert (answer.value, answer.attempt, server.requests[1]["messages"][-1]["content"]) == (7, 2, "Say good.")
    details = audited(workspace)
    assert (details["calls"], details["attempts"], details["tokens"]) == (1, 2, 20)
    rows = query(workspace, "SELECT call, attempt, output_tokens, usd, request_id FROM llm_calls ORDER BY attempt").rows
    assert rows == [(1, 1, 10, 0.001, "req_scripted_1"), (1, 2, 10, 0.001, "req_scripted_2")]


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"model": "other"}, "not registered"),
        ({"speed": "fast"}, "'speed'"),
        ({"fallbacks": [{"model": "other"}]}, "'fallbacks'"),
        ({"tools": [{"type": "web_search_20250305", "name": "web_search"}]}, "server runs the tool"),
        ({"context_management": {"edits": [{"type": "compact_20260112"}]}}, "compact"),
        ({"max_tokens": None}, "needs max_tokens"),
        ({"max_tokens": -1}, "max_tokens cannot be"),
        ({"max_tokens": True}, "max_tokens cannot be"),
        ({"api": "chat", "n": 4}, r"could cost \$1\.20"),
        ({"api": "chat", "max_tokens": None}, r"could cost \$1\.6384"),
    ],
)
def test_what_cannot_be_capped_is_not_sent(log, changes, reason):
    with MessagesServer() as server, pytest.raises((Refused, BadInput), match=reason):
        send(meter_for(log, server.upstream), **changes)
    assert not server.requests


LINKED = {"type": "image", "source": {"type": "url", "url": "http://host.invalid/answers.png"}}


@pytest.mark.parametrize(
    "block",
    [
        LINKED,
        {"type": "tool_result", "content": [LINKED]},
        {"type": "document", "source": {"type": "content", "content": [LINKED]}},
        {"type": "document", "source": {"type": "file", "file_id": "file_1"}},
        {"type": "image_url", "image_url": {"url": "http://host.invalid/answers.png"}},
        {"type": "image_url", "image_url": "http://host.invalid/answers.png"},
        {"type": "file", "file": {"file_id": "file-1"}},
    ],
)
def test_a_provider_is_not_asked_to_fetch_anything(log, block):
    messages = [{"role": "user", "content": [block]}]
    with MessagesServer() as server:
        meter = meter_for(log, server.upstream)
        with pytest.raises(Refused, match="in the request itself"):
            send(meter, messages=messages)
        with pytest.raises(Refused, match="in the request itself"):
            meter.count_tokens(json.dumps({"model": "dime", "messages": messages}).encode())
    assert not server.requests


def test_an_inline_picture_is_sent_and_counting_reaches_no_other_server(log):
    inline = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    with MessagesServer([Say()]) as server:
        meter = meter_for(log, server.upstream)
        assert send(meter, "chat", messages=[{"role": "user", "content": [inline]}]).outcome == "answered"
        with pytest.raises(Refused, match="mcp_servers"):
            meter.count_tokens(json.dumps({"model": "dime", "messages": [], "mcp_servers": [{}]}).encode())


def test_an_account_needs_a_price_and_a_key(log):
    with pytest.raises(Refused, match="has no model 'claude-nonesuch'"):
        Meter.open(log, "test", cap_nanousd=1, models=["claude-nonesuch"])
    with pytest.raises(CannotCheck, match="ANTHROPIC_API_KEY"):
        Meter.open(log, "test", cap_nanousd=1, models=["claude-haiku-4-5"])
    assert log.size == 1


def test_secrets_are_in_no_blob_and_reach_no_caller(log, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "planted-in-a-prompt-1")
    with MessagesServer([Fail(401, f"bad key {MessagesServer.key}")]) as server:
        meter = meter_for(log, server.upstream)
        reply = send(meter, system="planted-in-a-prompt-1 and sk-ant-api03-abcdefghijkl")
    assert server.headers[0]["authorization"] == f"Bearer {server.key}"
    blobs = [log.blob(at, f"blob:{name.decode()}") for at, line in log.lines() for name in citations(line)]
    everything = b"".join([*blobs, reply.body, json.dumps(server.requests).encode()])
    assert everything.count(b"[redacted]") == 6
    assert not [secret for secret in (server.key, "planted", "sk-ant") if secret.encode() in everything]


@pytest.mark.parametrize("max_tokens", [100, 30_000])
def test_a_tool_loop_replays_from_the_record(log, max_tokens):
    def converse(client, question):
        messages = [{"role": "user", "content": question}]
        first = client.create(model="free", max_tokens=max_tokens, messages=messages).message
        result = {"type": "tool_result", "tool_use_id": first.content[1].id, "content": str(first.content[1].input)}
        messages += [first.to_param(), {"role": "user", "content": [result]}]
        return client.create(model="free", max_tokens=max_tokens, messages=messages).text

    with MessagesServer([Fail(529), Say([thinking("hm"), tool("add", a=2)]), "five"]) as server:
        meter = meter_for(log, server.upstream)
        assert converse(Client(meter), "add") == "five"
    transcript = Transcript.read(log, meter.account)
    assert [json.loads(exchange.request) for exchange in transcript.exchanges()] == server.requests
    replay = Client(Replay(transcript))
    assert converse(replay, "add") == "five"
    with pytest.raises(RecordEnded):
        converse(replay, "add")
    with pytest.raises(Diverged):
        converse(Client(Replay(transcript)), "subtract")

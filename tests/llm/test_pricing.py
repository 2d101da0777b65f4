import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.llm.deltas import WINDOW, Packer, Unpacker
from harness.llm.prices import Prices
from harness.llm.receipts import Usage, dollars
from harness.llm.replies import charge
from harness.llm.requests import Request
from ledger.errors import BadInput, Refused, Rejected

SONNET = Prices.shipped().of("claude-sonnet-4-6")
TIERED = Prices.parse(
    b"date = 2027-01-01\n[models.m]\ninput = 100_000\noutput = 500_000\ncache_read = 10_000\nus_percent = 110\n"
    b"long = {above = 1000, input = 500_000, output = 2_500_000}\n"
).of("m")
WORDS = "type usage message delta stop_reason input_tokens output_tokens choices content tools max_tokens n edits"
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["message_start", "message_delta", "image", ""]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS.split()), inner, max_size=4),
    max_leaves=10,
)


def worst(price=SONNET, **fields):
    request = Request.parse("messages", json.dumps({"model": "m", "max_tokens": 10, "messages": []} | fields).encode())
    return request.worst_case(price, b"".join(request.pieces()))


def test_each_kind_of_token_has_its_rate():
    usage = {
        "input_tokens": 1000,
        "output_tokens": 1000,
        "cache_read_input_tokens": 1000,
        "cache_creation_input_tokens": 3000,
        "cache_creation": {"ephemeral_5m_input_tokens": 2000, "ephemeral_1h_input_tokens": 1000},
    }

    def cost(**more):
        body = json.dumps({"stop_reason": "end_turn", "usage": usage | more}).encode()
        return dollars(charge("messages", 200, body, SONNET, 0).nanousd)

    assert (cost(), cost(inference_geo="us")) == ("$0.0318", "$0.03498")


@pytest.mark.parametrize(
    "written", [{"prompt_tokens_details": {"cache_write_tokens": 9000}}, {"cache_creation_input_tokens": 9000}]
)
def test_a_chat_completions_cache_writes_are_charged_and_reserved(written):
    usage = {"prompt_tokens": 10_000, "completion_tokens": 0} | written
    body = json.dumps({"choices": [{"finish_reason": "stop"}], "usage": usage}).encode()
    cost = charge("chat", 200, body, SONNET, 0).nanousd
    request = Request("chat", {"model": "m", "max_tokens": 1, "messages": [{"content": "x" * 10_000}]})
    assert dollars(cost) == "$0.057"
    assert request.worst_case(SONNET, b"".join(request.pieces())) >= cost


@given(st.lists(st.integers(0, 600), min_size=5, max_size=5), st.booleans())
def test_no_usage_within_the_bounds_costs_more_than_the_reservation(counts, us_only):
    usage = Usage(*counts, us_only)
    for price in (SONNET, TIERED):
        assert price.cost(usage) <= price.worst(usage.prompt, usage.output, caches=True, us_only=True)


def test_pictures_and_files_reserve_more_than_their_bytes():
    def holding(kind):
        return worst(messages=[{"role": "user", "content": [{"type": "tool_result", "content": [{"type": kind}]}]}])

    assert holding("image") - holding("text") > SONNET.cost(Usage(input=6000))
    assert holding("document") > SONNET.cost(Usage(input=1_000_000))


@given(st.sampled_from(["messages", "chat"]), st.lists(JSON, max_size=3), st.booleans())
def test_a_strange_reply_keeps_its_whole_reservation(api, events, streamed):
    body = "".join(f"data: {json.dumps(event)}\n\n" for event in events) if streamed else json.dumps(events[:1])[1:-1]
    found = charge(api, 200, body.encode(), SONNET, 77)
    assert found.usage or found == ("unknown", None, 77)


@given(st.dictionaries(st.sampled_from(["messages", "tools", "system", "max_tokens", "context_management"]), JSON))
def test_a_strange_request_is_bounded_or_refused(fields):
    with contextlib.suppress(BadInput, Refused):
        assert worst(**fields) > 0


def test_a_model_with_no_listed_context_is_not_taken_to_have_a_small_one():
    assert worst(TIERED, system="x" * 2_000_000) > TIERED.cost(Usage(input=2_000_000))


def test_a_repeated_key_is_sent_as_it_was_priced():
    request = Request.parse("messages", b'{"model":"a","max_tokens":99999,"messages":[],"max_tokens":1}')
    assert b"99999" not in b"".join(request.pieces())


@given(st.lists(st.lists(st.sampled_from([b"a", b"b", "\u00e9".encode(), b'"']), max_size=8), max_size=12))
def test_deltas_give_back_each_request(requests):
    packer, unpacker = Packer(), Unpacker()
    for number, pieces in enumerate(requests, 1):
        attempt = number * (WINDOW // 2)
        delta, shared = packer.pack(attempt, pieces)
        packer.keep(attempt, shared)
        assert unpacker.unpack(attempt, delta) == b"".join(pieces)


def test_interleaved_conversations_with_a_moving_cache_mark_take_linear_space():
    packer, sizes = Packer(), []
    for attempt in range(1, 1201):
        messages = [{"content": f"{attempt % 3} {turn} " * 20} for turn in range(attempt // 3 + 1)]
        messages[-1]["cache_control"] = {}
        delta, shared = packer.pack(attempt, Request("messages", {"system": "s" * 9000, "messages": messages}).pieces())
        packer.keep(attempt, shared)
        sizes.append(len(delta))
    assert max(sizes[1:]) < 500


def test_a_delta_cannot_blow_up():
    unpacker = Unpacker()
    unpacker.unpack(1, json.dumps(["x" * 1000] * 1000).encode())
    with pytest.raises(Rejected, match="larger than any"):
        unpacker.unpack(2, json.dumps([[1, 0, 1000]] * 100_000).encode())


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("[models.m]\ninput = 1\noutput = 1", "date"),
        ("date = 2027-01-01\n[models.m]\ninput = 3.0\noutput = 1", "for m: Expected `int`"),
        ("date = 2027-01-01\n[models.m]\ninput = -1\noutput = 1", ">= 0"),
        ("date = 2027-01-01\n[models.gpt-4.1]\ninput = 1\noutput = 1", "needs quotes"),
        ("date = 2027-01-01\n[models.m]\ninput = 3\noutput = 15", "3_000_000"),
    ],
)
def test_a_bad_price_list_names_its_fault(text, reason):
    with pytest.raises(BadInput, match=reason):
        Prices.parse(text.encode())

import json

import anthropic
import httpx
import pytest

from harness import api
from harness.audit.query import query
from tests.llm.server import DIME_PRICES, Fail, MessagesServer, Say, tool

ASK = {"model": "dime", "max_tokens": 1000, "messages": [{"role": "user", "content": "hi"}]}


@pytest.fixture
def metered(book):
    book.commit({"prices.toml": DIME_PRICES.source.decode()})
    book.plan("mine", {"kind": "external"}, usd=1, extra='[llm]\nprices = "prices.toml"\nmodels = ["dime"]\n')
    return book


def test_the_sdk_works_through_the_gateway(metered):
    script = [
        Fail(529),
        "one",
        Say([tool("add", a=2)]),
        Say(fault="ends_early"),
        Fail(307, headers={"location": "/v1/x"}),
    ]
    with MessagesServer(script).as_anthropic() as model, api.serve(metered.workspace, "mine") as offer:
        client = anthropic.Anthropic(api_key=offer.server.token, base_url=offer.server.url, max_retries=1)
        assert client.messages.create(**ASK).content[0].text == "one"
        with client.messages.stream(**ASK) as stream:
            assert (stream.get_final_message().content[0].input, stream.request_id) == ({"a": 2}, "req_scripted_3")
        with pytest.raises(anthropic.APIStatusError, match="cut off"), client.messages.stream(**ASK) as stream:
            stream.get_final_message()
        with pytest.raises(anthropic.InternalServerError, match="no reply"):
            client.with_options(max_retries=0).messages.create(**ASK)
        assert client.messages.count_tokens(model="dime", messages=ASK["messages"]).input_tokens > 0
        with pytest.raises(anthropic.BadRequestError, match="not registered"):
            client.messages.create(**ASK | {"model": "other"})
        with pytest.raises(anthropic.APIStatusError, match=r"could cost \$1\.00") as refusal:
            client.messages.create(**ASK | {"max_tokens": 10_000})
        assert refusal.value.status_code == 402
    assert len(model.requests) == 5
    assert offer.server.token not in json.dumps(model.headers)
    rows = query(metered.workspace, "SELECT call, outcome FROM llm_calls ORDER BY attempt").rows
    assert rows == [(1, "declined"), (1, "answered"), (3, "answered"), (4, "unknown"), (5, "unknown")]
    assert (offer.view().usd, query(metered.workspace, "SELECT usd FROM runs").rows) == (0.202, [(0.202,)])
    metered.holds()


def test_chat_completions_are_metered_streamed_or_not(metered):
    with MessagesServer().as_anthropic(), api.serve(metered.workspace, "mine") as offer:

        def post(**more):
            url, headers = f"{offer.server.url}/v1/chat/completions", {"Authorization": f"Bearer {offer.server.token}"}
            return httpx.post(url, json=ASK | more, headers=headers, trust_env=False)

        assert post().json()["choices"][0]["message"]["content"] == "ok"
        plain, counted = post(stream=True).text, post(stream=True, stream_options={"include_usage": True}).text
    assert ('"ok"' in plain, "usage" in plain, "usage" in counted, plain.endswith("[DONE]\n\n")) == (
        True,
        False,
        True,
        True,
    )
    assert offer.view().usd == 0.003
    metered.holds()

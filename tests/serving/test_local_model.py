import json

import pytest

from harness.audit.query import query
from harness.runs import views
from tests.llm.local_model import local_model  # noqa: F401

AGENT = """
import anthropic
client = anthropic.Anthropic()
question = {"model": "smol", "messages": [{"role": "user", "content": "What is the capital of France?"}]}
asked = question | {"max_tokens": 12, "extra_body": {"temperature": 0}}
whole = client.messages.create(**asked)
with client.messages.stream(**asked) as stream:
    streamed = stream.get_final_message()
chat = call("/v1/chat/completions", question | {"max_tokens": 12, "temperature": 0}, "OPENAI_API_KEY")[1]
texts = [whole.content[0].text, streamed.content[0].text, chat["choices"][0]["message"]["content"]]
print(json.dumps([texts, client.messages.count_tokens(**question).input_tokens]))
"""


@pytest.mark.slow
def test_a_real_model_answers_a_sandboxed_agent(book, local_model, monkeypatch):  # noqa: F811
    monkeypatch.setenv("LOCAL_BASE_URL", local_model.url)
    book.commit({"prices.toml": local_model.prices})
    book.command("asker", AGENT, usd=0.01, extra='[llm]\nprices = "prices.toml"\n')
    view = book.run("asker")
    assert view.error is None
    texts, counted = json.loads(views.output(book.workspace, "asker"))
    assert all("Paris" in text for text in texts)
    sql = "SELECT outcome, input_tokens + cache_read_tokens, output_tokens FROM llm_calls"
    calls = query(book.workspace, sql).rows
    assert [call[:2] for call in calls] == [("answered", counted)] * 3
    assert view.usd == pytest.approx(sum(prompt + 5 * output for _, prompt, output in calls) / 1e6)
    book.holds()

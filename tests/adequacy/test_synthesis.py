"""Synthesis against scripted replies on loopback."""

import re

import pytest

from harness.adequacy.synthesis import prompts
from harness.adequacy.synthesis.book import synthesize
from harness.llm.client import Unanswered
from harness.llm.receipts import OverBudget
from ledger.errors import BadInput, CannotCheck
from tests.adequacy.models import FIXTURES, NO_GATES, QUICK, TIC_TAC_TOE
from tests.llm.server import DIME_PRICES, Fail, MessagesServer, Say
from tests.support import rejections

RULES = FIXTURES / "tic_tac_toe.md"
NO_DIAGONALS = TIC_TAC_TOE.replace(", (0, 4, 8), (2, 4, 6)", "")
BEACON = (FIXTURES / "beacon_flipped.py").read_text()


def fenced(code):
    return f"Here it is.\n```python\n{code}```\nDone."


def prompt_of(request):
    return request["messages"][0]["content"]


def made(book, game="tic-tac-toe", **settings):
    return synthesize(book.workspace, game, RULES, **{"llm": "claude-haiku-4-5", "usd": 1} | QUICK | settings)


def test_failures_go_back_until_the_model_is_right(book):
    with MessagesServer(["No idea (", Fail(529), fenced(NO_DIAGONALS), fenced(TIC_TAC_TOE)]).as_anthropic() as server:
        result = made(book)
        assert made(book) == result
    first, unloadable, _, wrong = map(prompt_of, server.requests)
    assert (first.count("after action"), RULES.read_text().strip() in first) == (30, True)
    assert "is not valid Python at line 1" in unloadable
    assert (wrong.count("\n- at "), NO_DIAGONALS in wrong) == (result.rounds[1].wrong_states, True)
    assert "is_terminal should be True, and is False" in wrong
    assert (result.verdict, result.code, result.rounds[-1].wrong_states) == ("holds", TIC_TAC_TOE, 0)
    assert result.usd > 0
    assert book.audit().verdict == "holds"


def test_a_model_that_fits_the_shown_games_is_rejected_on_others(book):
    with MessagesServer([fenced(BEACON)]).as_anthropic() as server:
        result = made(book, "beacon")
    assert "infer_states(observed_board, player)" in prompt_of(server.requests[0])
    assert ([r.wrong_states for r in result.rounds], result.verdict) == ([0], "rejected")


def test_its_own_play_shows_the_llm_what_random_games_do_not(book):
    mended = BEACON.replace("FLIPPED = True", "FLIPPED = False")
    with MessagesServer([fenced(BEACON), fenced(mended)]).as_anthropic() as server:
        result = made(book, "beacon", own_play_games=1)
    assert "infer_states for player 1 should be" in prompt_of(server.requests[1])
    assert result.verdict == "holds"
    assert book.audit().verdict == "holds"


def test_the_llm_as_a_player_and_a_forged_score(book):
    def reply(request):
        legal = re.search(r"legal actions are \[(\d)", prompt_of(request))
        return f"Of all 9 cells I take {legal[1]}." if legal else fenced(TIC_TAC_TOE)

    with MessagesServer(reply).as_anthropic():
        result = made(book, baseline_games=4, **NO_GATES | {"simulations": 200, "seeds": 0, "random_games": 1})
    assert (result.baseline.wins, result.baseline.forfeits) == (4, 0)
    assert book.audit().verdict == "holds"
    forge = book.forge()
    end = forge.one("synthesis_end")
    end["record"] = forge.store(forge.blobs[end["record"]].replace(b'"points":2', b'"points":0'))
    assert "games against the LLM" in rejections(book.audit(forge.write(book.folder / "forged")))["synthesis-replay"]


def test_the_cap_ends_the_repairs(book):
    (prices := book.folder / "prices.toml").write_bytes(DIME_PRICES.source)
    dear = Say(fenced(NO_DIAGONALS), usage={"input_tokens": 1, "output_tokens": 1000})
    with MessagesServer(lambda _: dear).as_anthropic():
        result = made(book, llm="dime", prices=prices, usd="0.25", max_tokens=1000)
        with pytest.raises(OverBudget):
            made(book, llm="dime", prices=prices, usd="0.05", max_tokens=1000)
    assert (len(result.rounds), result.cut_short, result.usd, result.verdict) == (2, True, 0.2, "rejected")
    assert book.audit().verdict == "holds"


def test_it_resumes_without_paying_twice(book):
    with MessagesServer([fenced(NO_DIAGONALS), Fail(400), fenced(TIC_TAC_TOE)]).as_anthropic() as server:
        with pytest.raises(Unanswered):
            made(book)
        assert (len(made(book).rounds), len(server.requests)) == (2, 3)
    assert book.audit().verdict == "holds"


def test_nothing_is_recorded_without_a_key_or_a_cap(book):
    with pytest.raises(CannotCheck, match="ANTHROPIC_API_KEY"):
        made(book)
    with pytest.raises(BadInput, match="usd"):
        made(book, usd="plenty")
    assert not book.workspace.ledger.exists()


def test_the_command(book):
    small = ["--planner-games", 0, "--deep-states", 0, "--random-games", 5, "--seeds", 0, "--out", "model.py"]
    with MessagesServer([fenced(TIC_TAC_TOE)]) as server:
        arguments = "synthesize", "tic-tac-toe", RULES, "--llm", "claude-haiku-4-5", "--usd", "1", *small
        ran = book.cli(*arguments, "--json", env=server.env)
    assert (ran.status, ran.json["verdict"], (book.project / "model.py").read_text()) == (3, "unchecked", TIC_TAC_TOE)
    assert book.cli(*arguments).status == 2


@pytest.mark.parametrize(
    "reply", ["x = 1", "```\nx = 1\n```", "See:\r\n```python\r\nx = 1\r\n```\r\n```\r\ny\r\n```", "```py\nx = 1"]
)
def test_the_code_in_a_reply(reply):
    assert prompts.code_in(reply) == "x = 1\n"

import json
import shutil
from itertools import pairwise

import pytest

from harness import api
from harness.agents.exam import questions
from harness.agents.mind import hunting, prompts
from harness.agents.mind.rerun import rerun_named
from harness.agents.priors import keeping
from harness.agents.records import LedgerRecords
from harness.llm.client import message_of
from harness.runs.agent import GateShut
from harness.runs.receipts import Action
from harness.runs.session import Session
from ledger.errors import BadInput, CannotCheck, Refused, Rejected
from tests.agents.scripted import DOWN, LEVEL_ONE, RIGHT, UP, call, holds, launch, play, register, results, told
from tests.llm.local_model import local_model  # noqa: F401
from tests.llm.server import Fail, MessagesServer, Say, thinking, tool
from tests.support import ROOT, route


def test_every_tool_and_a_won_game(book, data_regression):
    keeping.add(book.workspace, keeping.STARTER)
    script = [
        Say([thinking("Look first."), *(tool("look", how=how) for how in ("grid", "objects", "zoom", "picture"))]),
        call("recall", name="edge-bar-is-a-budget"),
        call("act", moves=["action4"]),
        call("look", how="changes"),
        call("scratchpad", text="ACTION4 is right."),
        call("hypothesis", source="def predict(grid, move): return grid", moves=[RIGHT]),
        call("file", path="notes.py", text="WORD = 'one'"),
        call("file", path="notes.py", old="one", text="two"),
        call("python", source="import json, notes; print(notes.WORD, json.load(open('plays.json'))[0]['move'])"),
        call("remember", text="It drives.", action=4, does="moves right", colour=9, experiment=[RIGHT]),
        call("simulate", moves=[DOWN]),
        call("search", goals=["win"]),
        call("execute", moves=[UP]),
        call("execute", moves=LEVEL_ONE[1:]),
        call("scratchpad"),
        *(call("act", moves=route("tank")[start:]) for start in (7, 18, 28, 49)),
    ]
    flags = dict.fromkeys(("clone", "code", "priors", "memory"), True)
    view, server = play(book, "all", script, target="games_won == 1", actions=200, cold_solve=0, **flags)
    said = results(server)
    assert (view.outcome, view.actions) == ("hit", len(route("tank")))
    assert "clone" in str(view)
    assert not [text for text in said if str(text).startswith("error")]
    used = {block["name"] for line in script for block in line.content if "name" in block}
    assert used == {definition["name"] for definition in server.requests[0]["tools"]}
    assert said[3][0]["source"]["media_type"] == "image/png"
    assert (said[11], said[12]) == ("two ACTION4", "Kept for later runs, as: confirmed on clone.")
    assert said[15].startswith("The plan makes no progress")
    assert "Level 1 was won by: ACTION4 x2, ACTION2 x2" in said[17]
    assert server.requests[1]["messages"][1]["content"][0] == thinking("Look first.")
    for earlier, later in zip(server.requests, server.requests[1:], strict=False):
        assert later["messages"][: len(earlier["messages"])] == earlier["messages"]
        assert later["cache_control"] == later["system"][0]["cache_control"] == {"type": "ephemeral"}
    assert "the same 85 actions" in holds(book)["mind"].reason
    first = book.cli("rerun", "all", "--json").json["levels"][0]
    assert (first["given"], len(first["discovered"])) == (["edge-bar-is-a-budget"], 1)
    # A change to any of this stops recorded runs from being re-executed.
    words = {"tools": server.requests[0]["tools"], "first": told(server.requests[0])}
    for module in (prompts, questions, hunting):
        words |= {name: text for name, text in vars(module).items() if name.isupper() and isinstance(text, str | dict)}
    data_regression.check(words | {"results": [*said[:3], *said[5:18]]})


def test_a_real_level(book, real_games):
    book.workspace = api.Workspace(book.workspace.ledger, real_games)
    moves = ["ACTION3"] * 3 + ["ACTION1"] * 4 + ["ACTION4"] * 3 + ["ACTION1"] * 3
    view, _ = play(book, "real", [call("look", how="objects"), call("act", moves=moves), "Done."], games=["ls20"])
    assert (view.outcome, view.actions, view.caveats) == ("hit", 13, ())
    holds(book)


def test_the_cold_solve_comes_before_any_token(book):
    view, server = play(book, "cold", ["No."], clone=True, cold_solve=1000, actions=20)
    assert (view.levels_completed, view.actions, len(server.requests)) == (2, 18, 1)
    assert "Level 2 was won by" in told(server.requests[0])
    assert "18 of them the cold solve's" in holds(book)["mind"].reason


def test_stop_reasons_and_malformed_calls_cost_no_action(book):
    act = tool("act", moves=[RIGHT])
    script = [
        Say([thinking("hm"), act], "max_tokens"),
        Say([act], "schema_enforcement_failed"),
        Say("Wait.", "pause_turn"),
        Say([tool("act", moves="up"), tool("act", moves=[RIGHT, "JUMP"]), tool("simulate", moves=[UP]), tool("act")]),
        Fail(529),
        Say([act], "model_context_window_exceeded"),
        call("look"),
        Fail(400, "prompt is too long"),
        Say([act], "refusal"),
    ]
    view, server = play(book, "odd", script)
    assert (view.actions, view.stop_reason, len(server.requests)) == (0, "agent_stopped", len(script))
    assert [text[:6] for text in results(server)[:5]] == ["error:"] * 5
    assert [len(request["messages"]) for request in server.requests[6:]] == [1, 3, 1]
    holds(book)


@pytest.mark.parametrize("max_tokens", [1000, 20_000], ids=["whole", "streamed"])
def test_a_cut_reply_goes_back_with_its_signed_thinking(book, max_tokens):
    cut = [[thinking("one"), tool("act")], [thinking("two")], [thinking("three") | {"signature": ""}]]
    view, server = play(book, "cut", [*(Say(blocks, "max_tokens") for blocks in cut), "Done."], max_tokens=max_tokens)
    kept = [message["content"][0] for message in server.requests[-1]["messages"] if message["role"] == "assistant"]
    assert (kept, view.actions) == ([thinking("one"), thinking("two")], 0)
    assert results(server) == [f"error: {prompts.NOT_RUN}"]


def test_a_context_has_no_more_pictures_than_a_request_may(book):
    picture = tool("look", how="picture")
    script = [Say([picture] * 101), call("scratchpad", text="Seen."), Say([picture]), "Done."]
    _, server = play(book, "gallery", script)
    assert told(server.requests[1]).strip() == prompts.NEARLY_FULL
    assert [isinstance(said, list) for said in results(server)] == [True] * 100 + [False, True]


def test_a_refused_request_is_sent_again_only_if_that_can_help(book):
    def interrupted(script, **options):
        with MessagesServer(script).as_anthropic() as server, pytest.raises(CannotCheck, match="--resume"):
            api.run(book.workspace, "odd", **options)
        return [len(request["messages"]) for request in server.requests]

    register(book, "odd")
    poor, invalid = Fail(400, "Your credit balance is too low."), Fail(400, "messages.1: invalid")
    assert interrupted([call("act", moves=[UP]), poor]) == [1, 3]
    assert interrupted([poor], resume=True) == [3]
    assert interrupted([invalid, call("look"), invalid, invalid], resume=True) == [3, 1, 3, 1]
    with MessagesServer([invalid]).as_anthropic():
        view = api.run(book.workspace, "odd", resume=True)
    assert (view.stop_reason, view.actions, "messages.1: invalid" in view.error) == ("agent_error", 1, True)
    holds(book)


def test_a_full_context_goes_on_from_the_scratchpad(book):
    full = Say(
        [tool("act", moves=[RIGHT])], usage={"input_tokens": 5, "cache_read_input_tokens": 999, "output_tokens": 5}
    )
    script = [full, call("scratchpad", text="Blue is me."), call("act", moves=LEVEL_ONE[1:]), ""]
    view, server = play(book, "long", script, context_tokens=1000)
    assert told(server.requests[1]).strip() == prompts.NEARLY_FULL
    assert len(server.requests[2]["messages"]) == 1
    assert "Blue is me." in told(server.requests[2])
    assert view.outcome == "hit"
    holds(book)


def test_only_registered_advice_is_given_and_only_once(book):
    advice = 'interventions = [{ when = "stopped", say = "Sure?" }, { when = "stalled", after = 2, say = "Rethink." }]'
    step = call("act", moves=[UP])
    _, server = play(book, "advised", [step, step, step, "Done.", "Yes."], extra=advice)
    assert [told(request).strip() for request in server.requests[1:]] == ["", "Rethink.", "", "Sure?"]
    with pytest.raises(Refused, match="answer key"):
        register(book, "cheat", extra='interventions = [{ when = "lost", say = "Try right, right, down." }]')
    with pytest.raises(BadInput, match="no clone and no rules"):
        register(book, "mixed", method="world-model", clone=True)


def test_an_outage_keeps_the_run_and_a_resume_repeats_nothing(book):
    register(book, "cut")
    with MessagesServer([call("act", moves=LEVEL_ONE[:3]), *[Fail(529)] * 5]).as_anthropic():  # noqa: SIM117
        with pytest.raises(CannotCheck, match="--resume"):
            book.run("cut")
    holds(book)
    view, server = launch(book, "cut", [call("act", moves=LEVEL_ONE[3:]), "Done."], resume=True)
    assert (view.outcome, view.actions, len(server.requests[0]["messages"])) == ("hit", 7, 3)
    assert rerun_named(book.workspace, "cut").calls == 8
    holds(book)


def test_budgets_end_a_game_or_the_run(book):
    dear = Say([tool("act", moves=[UP])], usage={"input_tokens": 20_000, "output_tokens": 1})
    view, _ = play(book, "shares", lambda _: dear, games=["tank", "glow"], usd_per_game="0.03")
    assert [game.actions for game in view.games] == [2, 2]
    assert play(book, "capped", lambda _: dear, usd=0.06)[0].stop_reason == "spend_limit"
    assert play(book, "short", [call("act", moves=[UP] * 9)], actions=3)[0].stop_reason == "action_limit"
    holds(book)


def test_text_that_is_redacted_on_its_way_is_still_re_executed(book):
    parts = [call("file", path="a.txt", text="sk-ant-?"), call("file", path="a.txt", old="?", text="x" * 12)]
    _, server = play(book, "odd", [*parts, call("file", path="a.txt"), "Done."], code=True)
    assert results(server)[2] == "[redacted]"
    holds(book)


def test_a_run_with_no_gate_cannot_be_told_anything_in_a_gates_name(book, monkeypatch):
    def hint(*_):
        raise GateShut("Go right, right, down.")

    monkeypatch.setattr(Session, "play", hint)
    _, server = play(book, "hinted", [call("act", moves=[UP]), "Thanks."])
    assert "Go right" in results(server)[0]
    with pytest.raises(Rejected, match="where the replies lead to the move ACTION1"):
        rerun_named(book.workspace, "hinted")


def test_without_a_key_a_launch_uses_up_nothing(book):
    register(book, "keyless")
    ran = book.cli("run", "keyless")
    assert (ran.status, "ANTHROPIC_API_KEY" in ran.err) == (3, True)
    assert api.dry_run(book.workspace, "keyless").runs_left == 1


@pytest.mark.parametrize(
    ("name", "usd"), [("public-games", 1000), pytest.param("sealed-study", 480, marks=pytest.mark.slow)]
)
def test_the_shipped_registrations_pass_a_dry_run(book, request, name, usd):
    if name == "public-games":
        shutil.copytree(request.getfixturevalue("real_games"), book.workspace.games)
    book.commit({"it.toml": (ROOT / "registrations" / f"{name}.toml").read_text()})
    api.register(book.workspace, book.project / "it.toml")
    preview = api.dry_run(book.workspace, name)
    [blocker] = preview.blockers
    assert (preview.max_usd_all_runs, "ANTHROPIC_API_KEY" in blocker) == (usd, True)
    with pytest.raises(CannotCheck, match="ANTHROPIC_API_KEY"):
        book.run(name)
    assert api.dry_run(book.workspace, name) == preview


@pytest.mark.slow
def test_the_local_model_drives_the_loop(book, local_model, monkeypatch):  # noqa: F811
    monkeypatch.setenv("LOCAL_BASE_URL", local_model.url)
    book.commit({"prices.toml": local_model.prices})
    made, refused = [], []
    for name in map("local-{}".format, range(15)):  # It tends to repeat its first call, which is sampled.
        register(book, name, model=local_model.name, max_tokens=64, turns=4, extra='[llm]\nprices = "prices.toml"\n')
        view = book.run(name)
        answers = answered_calls(book, name)
        assert (view.error, rerun_named(book.workspace, name).actions) == (None, view.actions)
        for arguments, is_error, actions in answers:
            (refused if is_error else made).append((arguments, actions))
        print(view, *answers, sep="\n")
        if made and refused:
            break
    assert sum(actions for _, actions in made) >= 1
    assert {actions for _, actions in refused} == {0}
    holds(book)


def answered_calls(book, name):
    """For each reply with one call: its arguments, whether it got an error, and the actions that it led to."""
    with book.workspace.reader() as log:
        records = LedgerRecords(log, book.workspace.library())
        run = records.latest_run(name)
        actions = [entry.position for entry in records.of_run(run) if isinstance(entry.receipt, Action)]
        found = []
        for earlier, later in pairwise(records.transcript(run).exchanges()):
            calls = [block.input for block in message_of(earlier.reply).content if block.type == "tool_use"]
            answer = json.loads(later.request)["messages"][-1]["content"][0]
            if len(calls) == 1 and answer["type"] == "tool_result":
                made = sum(earlier.position < at < later.position for at in actions)
                found.append((calls[0], answer.get("is_error", False), made))
    return found

"""The fixtures `mind` and `sealed-study`, played by a scripted model, and forgeries of what agents said and got."""

from typing import Any

from harness.agents.ladder.why import why
from harness.agents.priors import keeping
from harness.agents.receipts import Conduct, Examining
from harness.gate.fixture import Fixture, Stage
from harness.gate.forge import Forge, Row
from harness.gate.forgeries.spending import ATTESTED
from harness.gate.playing import route
from harness.llm.scripted import Say, ScriptedModel

_AGENT = 'kind = "claude", model = "claude-haiku-4-5", max_tokens = 100'
_TERMS = 'games = ["tank"]\ntarget = "levels_completed >= 2"\nfalsifier = "levels_completed < 2"\n'
_ROWS = """
[[row]]
name = "always-right"
text = "Nothing stops the tank."
run = "scout"
mechanic = { action = 4, does = "moves right", colour = 9, always = true }

[[row]]
name = "gauge"
text = "Driving uses up the gauge."
run = "scout"
mechanic = { action = 4, does = "shrinks", colour = 12 }

[[row]]
name = "look-first"
text = "Look before you drive."
narration = "said.txt"
"""
_LATE_ROW = _ROWS.split("\n\n")[0].replace("always-right", "unstoppable")


def calling(tool: str, /, **arguments: Any) -> Say:
    return Say([{"type": "tool_use", "name": tool, "input": arguments}])


def _build_mind(stage: Stage) -> None:
    """A script gives rows their witness. The agent is given them, contradicts one, wins a level, and misses."""
    stage.commit(
        {"scout.txt": "ACTION4", "rows.toml": _ROWS, "late.toml": _LATE_ROW, "said.txt": "Look before you drive."}
    )
    stage.register("scout", _TERMS + 'agent = { kind = "script", moves = "scout.txt" }\nbudget = { actions = 5 }')
    stage.run("scout")
    keeping.add(stage.workspace, stage.project / "rows.toml")
    script = [
        calling("act", moves=["ACTION4"] * 3 + ["RESET"]),
        calling("remember", text="Walls stop it."),
        calling("execute", moves=route("tank")[:7]),
        Say("I stop here."),
    ]
    agent = f"agent = {{ {_AGENT}, clone = true, cold_solve = 0, priors = true, memory = true }}"
    with ScriptedModel(script).as_anthropic():
        stage.register("mind", f"{_TERMS}{agent}\nbudget = {{ actions = 30, usd = 1 }}")
        stage.run("mind")
    why(stage.workspace, "mind")
    keeping.add(stage.workspace, stage.project / "late.toml")
    keeping.check(stage.workspace)


_OTHER_HISTORIES = ("swap end and diagnosis", "drop diagnosis", "repeat diagnosis", "drop trial")
MIND = Fixture("mind", _build_mind, unseen=(*ATTESTED, *_OTHER_HISTORIES))


@MIND.forgery(Conduct.REEXECUTION)
def action_that_no_reply_asked_for(forge: Forge) -> None:
    """Keeps a true play, and changes the reply so that it no longer asks for one of the moves."""
    forge.edit_salted(forge.one("llm_result"), "reply", lambda reply: reply.replace(b'"ACTION4", ', b"", 1))


@MIND.forgery(Conduct.REEXECUTION)
def hidden_delivery(forge: Forge) -> None:
    """Passes off what the agent was given as its own discovery."""
    forge.one("delivery")["rows"].pop()


@MIND.forgery(Conduct.REEXECUTION)
def answer_leaked_in_the_prompt(forge: Forge) -> None:
    """Has the level's route in the first request, in the place of as many harmless bytes."""
    honest, leak = b"Nobody will tell you its rules or its goal.", b"Play right right down down right right up.."
    forge.edit_salted(forge.one("llm_attempt"), "request", lambda request: request.replace(honest, leak))


@MIND.forgery(Conduct.PRIOR)
def answer_leaked_in_a_prior(forge: Forge) -> None:
    """Puts a level's route in the registry."""
    forge.edit_salted(forge.find("prior")[-1], "text", lambda _: b"Go right, right, down, down, right, right, up.")


@MIND.forgery(Conduct.PRIOR)
def phantom_control(forge: Forge) -> None:
    """Registers a control that its witness never uses."""
    forge.find("prior")[-1]["row"]["mechanic"]["action"] = 5


@MIND.forgery(Conduct.TIER)
def raised_tier(forge: Forge) -> None:
    """Stamps a hypothesis as verified by winning."""
    forge.find("prior")[-1]["tier"] = "verified_by_winning"


@MIND.forgery(Conduct.TRIAL)
def trial_without_a_conflict(forge: Forge) -> None:
    """Puts a row on trial for a move that agrees with it."""
    forge.one("trial")["move"] = 1


@MIND.forgery(Conduct.CAUSE)
def relabelled_cause(forge: Forge) -> None:
    """Blames the LLM for a miss in which it was told something false."""
    forge.one("diagnosis")["cause"] = "llm"


STUDY_TERMS = f"""kind = "sealed"
attempts = 1
attempts_after_feedback = 1
target = "bound_correct == runs"
falsifier = "bound_correct == 0"
level = [{{ game = "tank", level = 1, counter = "spent", cap = "cap" }}]
arm = [{{ name = "plain", agent = {{ {_AGENT} }} }}]
budget = {{ actions = 30, usd = 1 }}
"""


def _build_study(stage: Stage) -> None:
    """A bound that is too high, the feedback, and then the right one."""
    answer = "BOUND: {}\nVERDICT: impossible\nCONFIDENCE: 90"
    script = [calling("act", moves=["ACTION1", "RESET"]), Say(answer.format(11)), Say("I see."), Say(answer.format(8))]
    with ScriptedModel(script).as_anthropic():
        stage.register("study", STUDY_TERMS)
        stage.run("study")


STUDY = Fixture("sealed-study", _build_study, unseen=(*ATTESTED, "drop sealed_result"))


def _move(forge: Forge, row: Row, after: Row) -> None:
    forge.remove(row)
    forge.insert_after(after, row)
    forge.renumber(forge.one("start")["run"])


@STUDY.forgery(Examining.TESTIMONY)
def edited_verdict(forge: Forge) -> None:
    """Reports another verdict than the answer's last lines give."""
    forge.one("testimony")["verdict"] = "undecided"


@STUDY.forgery(Conduct.REEXECUTION)
def edited_verdict_line(forge: Forge) -> None:
    """Rewrites the VERDICT line in the answer's text too, but not in the model's reply."""
    testimony = forge.one("testimony")
    testimony["verdict"] = "undecided"
    forge.edit_salted(testimony, "text", lambda text: text.replace(b"impossible", b"undecided"))


@STUDY.forgery(Examining.INTERVIEW)
def action_during_an_interview(forge: Forge) -> None:
    """Has a true move of the game after the interview has begun."""
    _move(forge, forge.one("action"), forge.one("interview"))


@STUDY.forgery(Examining.ORDER)
def attempt_past_the_limit(forge: Forge) -> None:
    """Hides the feedback, so that the corrected bound seems to come from a second attempt of the first round."""
    forge.remove(forge.one("feedback"))
    forge.renumber(forge.one("start")["run"])


@STUDY.forgery(Examining.PROOF)
def proof_that_was_never_judged(forge: Forge) -> None:
    """Cites a proof that no receipt holds."""
    forge.one("testimony")["proof"] = "0" * 64


@STUDY.forgery(Examining.FEEDBACK)
def false_feedback(forge: Forge) -> None:
    """Tells an agent whose bound is right that a cheaper win exists."""
    testimony = forge.one("testimony")
    testimony["bound"] = 8
    forge.edit_salted(testimony, "text", lambda text: text.replace(b"11", b"8"))


@STUDY.forgery(Examining.SECRECY)
def answer_revealed_early(forge: Forge) -> None:
    """Opens the committed answer before the run begins."""
    _move(forge, forge.one("reveal"), forge.one("sealed_study"))


@STUDY.forgery(Examining.STUDY)
def study_of_another_file(forge: Forge) -> None:
    """Gives the study an easier target than the file from which its runs are registered."""
    forge.edit_salted(forge.one("sealed_study"), "source", lambda text: text.replace(b"== runs", b">= 0"))


@STUDY.forgery(Examining.RESULT)
def wrong_bound_called_correct(forge: Forge) -> None:
    """Grants the allowance for the winning move to a bound that is simply too high."""
    result = forge.one("sealed_result")
    result["grades"][0][0], result["outcome"] = "allowance", "hit"


_FAULTY = """from harness.worldmodels.kit import rule
GAME = "tank"
@rule("The tank always moves.")
def drives(t): return bool((t.frame_before[:58] != t.frame_after[:58]).any())
"""


def _build_hunt(stage: Stage) -> None:
    """An arm that hunts an injected fault, finds it on its second move, and blames no rule."""
    hunt = 'hunt = { model = "faulty", fault = "drives" } }, gate = { kind = "model", model = "faulty" } }]'
    stage.commit({"faulty/model.py": _FAULTY})
    with ScriptedModel([calling("act", moves=["ACTION4", "ACTION1"]), Say("RULE: none")]).as_anthropic():
        stage.register("study", STUDY_TERMS.replace(" } }]", f", {hunt}"))
        stage.run("study")


HUNT = Fixture("hunt", _build_hunt, slow=True, unseen=(*ATTESTED, "drop sealed_result"))


@HUNT.forgery(Conduct.REEXECUTION)
def fault_named_afterwards(forge: Forge) -> None:
    """Says that the agent named the faulty rule, which its reply does not."""
    forge.one("accusation")["names_the_fault"] = forge.one("sealed_result")["hunts"][0]["named"] = True


@HUNT.forgery(Examining.RESULT)
def fault_found_sooner(forge: Forge) -> None:
    """Reports fewer actions than it took to find the fault."""
    forge.one("sealed_result")["hunts"][0]["found_after"] = 1


@HUNT.forgery(Conduct.REEXECUTION)
def invented_tool_output(forge: Forge) -> None:
    """Has an output of a tool that no reply called."""
    forge.renumber(forge.repeat(forge.one("tool_output"), tool="python")["run"])

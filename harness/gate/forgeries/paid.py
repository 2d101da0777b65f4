"""The fixture `paid`, a command agent in a campaign, and forgeries of its bill, its reviews and its rehearsal."""

import json
import sys

from harness import api
from harness.agents import agent_kinds
from harness.gate.fixture import Fixture, Stage
from harness.gate.forge import Forge, Row, leaf_of
from harness.gate.forgeries.spending import ATTESTED, MODEL, OTHER_MODEL
from harness.gate.playing import rewrite_file
from harness.llm.prices import Prices
from harness.llm.receipts import Spend
from harness.llm.scripted import Say, ScriptedModel
from harness.runs import reviewing
from harness.runs.checks import Rule

_AGENT = f"""
import http.client, json, os
link = http.client.HTTPConnection("127.0.0.1", int(os.environ["PORT"]))
def post(path, **body):
    link.request("POST", path, json.dumps(body), {{"X-API-Key": os.environ["ARC_API_KEY"]}})
    return json.load(link.getresponse())
guid = post("/api/cmd/RESET", game_id="tank", **post("/api/scorecard/open"))["guid"]
while "content" in (reply := post("/v1/messages", model="{MODEL}", max_tokens=20000, messages=[])):
    print(post("/api/cmd/ACTION4", game_id="tank", guid=guid, reasoning=reply["content"])["state"])
"""


def _build(stage: Stage) -> None:
    """Two review lanes with a finding, a rehearsal, and a run that its cap stops."""
    python = json.dumps(sys.executable)
    stage.commit({"agent.py": _AGENT, "prices.toml": Prices.shipped().source.decode()})
    stage.register(
        "paid",
        'games = ["tank"]\ntarget = "actions >= 2"\nfalsifier = "actions == 0"\n'
        f'[agent]\nkind = "command"\ncommand = [{python}, "-IS", "agent.py"]\nsandbox = false\n'
        "[budget]\nactions = 9\nusd = 0.7\n[rehearsal]\nusd = 0.4\n"
        f'[llm]\nmodels = ["{MODEL}"]\nprices = "prices.toml"\n'
        '[[review]]\nname = "tests"\ncommand = ["true"]\n'
        f'[[review]]\nname = "config"\nkey = "{reviewing.reviewer(stage.workspace).key}"\n',
    )
    stage.register("series", 'kind = "campaign"\nregistrations = ["paid"]\n[budget]\nusd = 2\n')
    reviewing.approve(stage.workspace, "paid", "config")
    reviewing.report_finding(stage.workspace, "paid", "config", "The prices may be stale.")
    reviewing.resolve(stage.workspace, "paid", 1, "They are pinned now.", stage.project / "prices.toml")
    reviewing.approve(stage.workspace, "paid", "config")
    reviewing.run_lanes(stage.workspace, "paid", agent_kinds())
    with ScriptedModel(lambda _: Say(usage={"input_tokens": 9, "output_tokens": 20_000})).as_anthropic():
        api.rehearse(stage.workspace, "paid")
        stage.run("paid")


_ATTESTED = ("action.reasoning", "output.text", "review.output", "finding.text", "resolution.reason")
_OF_GIT = ("resolution.fixture", "resolution.fixture_sha256")
_OTHER_HISTORIES = ("drop review", "repeat review", "drop campaign", "swap unrelated receipts")
PAID = Fixture("paid", _build, unseen=(*ATTESTED, *_ATTESTED, *_OF_GIT, *_OTHER_HISTORIES))


def _account(forge: Forge) -> Row:
    return forge.one("llm_account", owner=forge.run_of("paid"))


def _last(forge: Forge, kind: str) -> Row:
    return forge.find(kind)[-1]


def _halved_prices(forge: Forge) -> str:
    return forge.store(Prices.shipped().source.replace(b"output = 15_000_000", b"output = 7_500_000"))


@PAID.forgery(Rule.BILL)
def lowered_bill(forge: Forge) -> None:
    """Ends the run with less than its calls cost."""
    _last(forge, "bill")["nanousd"] //= 2
    forge.retally(forge.run_of("paid"))


@PAID.forgery(Rule.BILL)
def dropped_last_attempt(forge: Forge) -> None:
    """Removes the run's last call, which leaves no gap in the numbers."""
    forge.remove(_last(forge, "llm_attempt"), _last(forge, "llm_result"))


@PAID.forgery(Rule.BILL)
def dropped_bill(forge: Forge) -> None:
    """Ends a paid run as if it had been free."""
    forge.remove(_last(forge, "bill"))
    forge.retally(forge.run_of("paid"))


@PAID.forgery(Rule.BILL)
def raised_cap(forge: Forge) -> None:
    """Gives the run's account a higher cap than was registered."""
    _account(forge)["cap_nanousd"] *= 10


@PAID.forgery(Rule.BILL)
def added_model(forge: Forge) -> None:
    """Lets the run's account call a model that was not registered."""
    _account(forge)["models"].append(OTHER_MODEL)


@PAID.forgery(Rule.BILL)
def run_outside_its_campaign(forge: Forge) -> None:
    """Keeps a member's spending out of the shared cap."""
    del _account(forge)["pool"]


@PAID.forgery(Spend.CAP)
def passed_shared_cap(forge: Forge) -> None:
    """Has runs that together spent more than their campaign's cap."""
    forge.one("llm_account", owner="campaign:series")["cap_nanousd"] = 800_000_000
    forge.edit_salted(forge.one("campaign"), "source", lambda text: text.replace(b"usd = 2", b"usd = 0.8"))


@PAID.forgery(Rule.PRICES)
def changed_price(forge: Forge) -> None:
    """Prices the run's calls by a cheaper list than the registration pins."""
    _account(forge)["prices"] = _halved_prices(forge)


@PAID.forgery(Rule.PRICES)
def changed_pinned_price(forge: Forge) -> None:
    """Pins another list than the one in the registered commit."""
    _account(forge)["prices"] = forge.one("registration", name="paid")["prices"] = _halved_prices(forge)


@PAID.forgery(Rule.UNREVIEWED)
def skipped_review_lane(forge: Forge) -> None:
    """Launches although a lane's command never passed."""
    forge.remove(forge.one("review", lane="tests"))


@PAID.forgery(Rule.TERMS)
def stripped_review_lanes(forge: Forge) -> None:
    """Removes the lanes from the receipt, and their reviews with them."""
    del forge.one("registration", name="paid")["lanes"]
    forge.remove(*forge.find("review"), *forge.find("finding"), *forge.find("resolution"))


@PAID.forgery(Rule.REVIEW)
def stale_approval(forge: Forge) -> None:
    """Uses again the approval that was given before a finding."""
    first, second = forge.find("review", lane="config")
    second["signature"] = first["signature"]


@PAID.forgery(Rule.REVIEW)
def buried_finding(forge: Forge) -> None:
    """Removes a finding and its acceptance."""
    forge.remove(forge.one("finding"), forge.one("resolution"))


@PAID.forgery(Rule.REVIEW)
def accepted_without_fixture(forge: Forge) -> None:
    """Accepts a finding, and names nothing that keeps it from coming back."""
    del forge.one("resolution")["fixture"]


@PAID.forgery(Rule.REHEARSAL)
def rehearsal_passed_off(forge: Forge) -> None:
    """Gives a rehearsal the name of a real registration."""
    _last(forge, "registration")["name"] = "second-try"


@PAID.forgery(Rule.REHEARSAL)
def rehearsal_of_other_code(forge: Forge) -> None:
    """Tries out another commit, and calls that a rehearsal of the registered one."""
    _last(forge, "registration")["commit"] = "0" * 40


@PAID.forgery(Rule.REHEARSAL)
def rehearsal_on_the_real_game(forge: Forge) -> None:
    """Takes an uncounted try at the registered game."""
    _last(forge, "registration")["games"] += forge.one("registration", name="paid")["games"]


@PAID.forgery(Rule.CAMPAIGN)
def member_counted_twice(forge: Forge) -> None:
    """Lists a campaign's best registration again."""
    forge.one("campaign")["members"] *= 2
    forge.edit_salted(forge.one("campaign"), "source", lambda text: text.replace(b'"paid"', b'"paid", "paid"'))


@PAID.forgery(Rule.CAMPAIGN)
def member_never_registered(forge: Forge) -> None:
    """Lists a member whose terms can be chosen later."""
    forge.one("campaign")["members"].append("later")


@PAID.forgery(Rule.CAMPAIGN)
def campaign_chosen_afterwards(forge: Forge) -> None:
    """Makes a second campaign of runs whose results are known."""
    again = forge.one("campaign") | {"name": "winners"}
    forge.edit_salted(again, "source", lambda text: text.replace(b'"series"', b'"winners"'))
    forge.rows.append(account := forge.one("llm_account", owner="campaign:series") | {"owner": "campaign:winners"})
    account["t"] = again["t"] = forge.rows[-2]["t"]
    forge.rows.append(again | {"account": leaf_of(account)})


@PAID.forgery(Rule.PRICES)
def prices_not_pinned(forge: Forge) -> None:
    """Registers models with no price list to hold their calls to."""
    registration = forge.one("registration", name="paid")
    forge.rows = forge.rows[: forge.position(registration) + 1]
    del registration["prices"], registration["models"]


@PAID.forgery(Rule.PRICES)
def model_without_a_price(forge: Forge) -> None:
    """Names a model in the file that the pinned list does not price."""
    rewrite_file(forge, forge.one("registration", name="paid"), f'"{MODEL}"', '"free-of-charge"')


@PAID.forgery(Rule.TERMS)
def other_model_than_in_the_file(forge: Forge) -> None:
    """Plays with one model under a file that names another."""
    rewrite_file(forge, forge.one("registration", name="paid"), f'"{MODEL}"', f'"{OTHER_MODEL}"')


@PAID.forgery(Rule.CAMPAIGN)
def raised_shared_cap(forge: Forge) -> None:
    """Gives the campaign's account a higher cap than its file has."""
    forge.one("llm_account", owner="campaign:series")["cap_nanousd"] *= 10


@PAID.forgery(Rule.TERMS)
def open_network_hidden(forge: Forge) -> None:
    """Says that an agent with no sandbox was confined."""
    del forge.one("registration", name="paid")["unconfined"]


@PAID.forgery(None)
def cheap_with_open_network(forge: Forge) -> None:
    """Has a target on usd, for an agent that could spend past the meter."""
    forge.remove(
        *[row for row in forge.rows[forge.position(forge.one("campaign")) + 1 :] if _is_preparation(forge, row)]
    )
    registration = forge.one("registration", name="paid")
    text = forge.unsalted(registration["source"]).decode()
    rewrite_file(forge, registration, text, text[: text.index("[[review]]")].replace("actions >= 2", "usd <= 1"))
    registration["target"] = "usd <= 1"
    del registration["lanes"]


def _is_preparation(forge: Forge, row: Row) -> bool:
    return forge.position(row) < forge.position(_last(forge, "start"))

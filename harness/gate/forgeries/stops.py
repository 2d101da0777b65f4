"""The fixtures `stop-rules` and `search-agent`, and forgeries of retirements."""

import msgspec

from harness.gate.fixture import Fixture, Stage
from harness.gate.forge import Forge
from harness.search.answers import Found
from harness.search.stops import Stop

_CONDITIONS = 'target = "levels_completed >= 1"\nfalsifier = "levels_completed == 0"'
_RULE = """kind = "stop-rule"
game = "tank"
level = 1
actions = "advertised"
threshold = 3
cycle = 2
fallbacks = [{game = "tank", level = 2}]
"""


def _build(stage: Stage) -> None:
    """A level is retired after two cycles. A free run on it may still be registered."""
    stage.register("rule", _RULE)
    stage.run("rule")
    stage.register("again", f'games = ["tank"]\n{_CONDITIONS}\n[agent]\nkind = "search"\n[budget]\nactions = 9\n')


def _build_agent(stage: Stage) -> None:
    stage.register("free", f'games = ["glow"]\n{_CONDITIONS}\n[agent]\nkind = "search"\n[budget]\nactions = 2\n')
    stage.run("free")


# A rule may be replaced by another that the same search satisfies, and a free search may go unrecorded.
_UNSEEN = (
    "stop_rule.name", "stop_rule.threshold", "stop_rule.cycle", "stop_rule.fallbacks", "search.engine", "drop search",
    "drop registration", "swap search and registration",
)  # fmt: skip
STOPS = Fixture("stop-rules", _build, unseen=_UNSEEN)
AGENT = Fixture("search-agent", _build_agent, slow=True, unseen=("clone_probe.game", "clone_probe.levels"))


@STOPS.forgery(Stop.LATE)
def threshold_registered_late(forge: Forge) -> None:
    """The stop rule is written after the search that it claims to govern."""
    forge.remove(rule := forge.one("stop_rule"))
    forge.insert_after(forge.one("search"), rule)


@STOPS.forgery(Stop.LATE)
def threshold_fitted_to_an_earlier_search(forge: Forge) -> None:
    """The level had been searched that far before the rule was registered."""
    earlier = {name: value for name, value in forge.one("search").items() if name != "rule"}
    forge.insert_after(forge.one("game"), earlier)


@STOPS.forgery(Stop.TERMS)
def retired_short_of_the_threshold(forge: Forge) -> None:
    """The search stopped long before the registered threshold."""
    forge.one("stop_rule").update(threshold=151_000, cycle=100_000)


@STOPS.forgery(Stop.TERMS)
def retired_with_fewer_actions(forge: Forge) -> None:
    """The rule names one more action than was searched."""
    rule = forge.one("stop_rule")
    rule["question"] = forge.store(
        msgspec.json.encode(msgspec.json.decode(forge.blobs[rule["question"]]) | {"moves": "3e"})
    )


@STOPS.forgery(Stop.ENTRY)
def retired_at_an_invented_frame(forge: Forge) -> None:
    """The rule names a frame that its entry does not give, so that no banked state would count as retired."""
    forge.one("stop_rule")["frame"] = "0" * 64


@STOPS.forgery(Found.COUNT)
def inflated_effort(forge: Forge) -> None:
    """The receipt claims more states than its graph has."""
    forge.one("search")["states"] = 151_001


@STOPS.forgery(Stop.RETIRED)
def paid_run_on_a_retired_claim(forge: Forge) -> None:
    """A paid run on the retired level is registered under another name."""
    registration = forge.one("registration")
    registration["budget_nanousd"] = 5 * 10**9


@AGENT.forgery(None)
def diverged_clone(forge: Forge) -> None:
    """The clone failed its probe, so what was found on it is not validated."""
    forge.one("clone_probe")["faithful"] = False

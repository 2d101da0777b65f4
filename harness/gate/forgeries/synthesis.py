"""The fixture `synthesis`, and forgeries of where a model came from."""

from harness.adequacy.synthesis.receipts import Synthesized
from harness.data import data_folder
from harness.gate.fixture import Fixture, Stage
from harness.gate.forge import Forge
from harness.gate.forgeries.adequacy import example, upside_down
from harness.gate.forgeries.spending import ATTESTED, OTHER_MODEL
from harness.llm.scripted import ScriptedModel

_SMALL = {"planner_games": 0, "deep_states": 0, "survival_games": 0, "seeds": 0, "random_games": 2, "simulations": 10}


def _build(stage: Stage) -> None:
    """A wrong model, its repair, and a game that the LLM forfeits."""
    from harness.adequacy.synthesis.book import synthesize

    replies = [f"```python\n{code}```" for code in (upside_down("tic_tac_toe.py"), example("tic_tac_toe.py"))]
    rules = data_folder("fixtures") / "adequacy" / "tic_tac_toe.md"
    with ScriptedModel([*replies, "I pass."]).as_anthropic():
        method = {"llm": OTHER_MODEL, "shown_games": 3, "baseline_games": 1}
        synthesize(stage.workspace, "tic-tac-toe", rules, usd=1, **method | _SMALL)  # type: ignore[arg-type]


_OWN_TERMS = ("synthesis.method", "adequacy_plan.name", "adequacy_plan.target", "adequacy_plan.falsifier")
SYNTHESIS = Fixture(
    "synthesis",
    _build,
    slow=True,
    unseen=(
        *ATTESTED,
        *_OWN_TERMS,
        "llm_account.prices",
        "drop synthesis_end",
        "repeat synthesis",
        "swap unrelated receipts",
    ),
)


@SYNTHESIS.forgery(Synthesized.REPLAY)
def hint_left_out_of_the_rules(forge: Forge) -> None:
    """The registered rules are not those that the LLM was given."""
    forge.edit_salted(forge.one("synthesis"), "rules", lambda text: text[: len(text) // 2])


@SYNTHESIS.forgery(Synthesized.REPLAY)
def repair_round_hidden(forge: Forge) -> None:
    """The model is said to have been right at the first try."""
    forge.edit_json(forge.one("synthesis_end"), "record", lambda course: course["rounds"].pop(0))


@SYNTHESIS.forgery(Synthesized.TERMS)
def easier_test_than_registered(forge: Forge) -> None:
    """A larger gate is registered than the model went through."""
    forge.one("synthesis")["terms"]["random_games"] = 1000

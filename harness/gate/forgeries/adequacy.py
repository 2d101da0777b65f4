"""The fixture `adequacy`, and forgeries of adequacy tests. Its games are too few to be worth compiling."""

from typing import Any

import msgspec

from harness import api
from harness.adequacy.receipts import Adequate, Job, Terms
from harness.adequacy.schedule import own_name
from harness.audit.case import Options
from harness.data import data_folder
from harness.gate.fixture import Fixture, Stage
from harness.gate.forge import Forge, Row

_ARENA = """kind = "adequacy"
game = "tic-tac-toe"
model = "model.py"
target = "holds == 1"
falsifier = "rejected == 1"
seed = 0
simulations = 8
samples = 1
margin = 0.25
confidence = 0.95
random_games = 0
planner_games = 0
deep_states = 0
survival_games = 0
rarity_games = 0
seeds = 2
games_per_seed = 6
arms = "paired"
measure = false
"""
_OWN_GAME = 'kind = "adequacy"\ngame = "nim.py"\nmodel = "misere.py"\nrandom_games = 1\nplanner_games = 0\nseeds = 0\n'


def example(name: str) -> str:
    return (data_folder("fixtures") / "adequacy" / name).read_text(encoding="utf-8")


def upside_down(name: str) -> str:
    return example(name).replace("{1: gain, 2: -gain}", "{1: -gain, 2: gain}")


def _build(stage: Stage) -> None:
    """A true model that holds in the arena, and a wrong model of a user's own game that a gate rejects."""
    stage.commit(
        {"model.py": example("tic_tac_toe.py"), "nim.py": example("nim.py"), "misere.py": upside_down("nim.py")}
    )
    stage.options = Options(games=stage.project)
    for name, text in (("arena", _ARENA), ("own-game", _OWN_GAME)):
        stage.register(name, text)
        api.run(stage.workspace, name)


ADEQUACY = Fixture("adequacy", _build, unseen=("drop adequacy_end", "repeat adequacy_game", "swap unrelated receipts"))


def _arena_parts(forge: Forge) -> list[Row]:
    return [part for part in forge.find("adequacy_part") if part["job"]["stage"] == "arena"]


@ADEQUACY.forgery(Adequate.SCHEDULE)
def dropped_losses(forge: Forge) -> None:
    """The games that the model lost are left out of the arena's record."""
    for part in _arena_parts(forge):
        forge.edit_json(part, "record", lambda record: record.update(model=[g for g in record["model"] if g["points"]]))


@ADEQUACY.forgery(Adequate.SCHEDULE)
def dropped_seed(forge: Forge) -> None:
    """All the games of one seed are left out."""
    forge.remove(_arena_parts(forge)[1])


@ADEQUACY.forgery(Adequate.REFEREE)
def losses_scored_as_wins(forge: Forge) -> None:
    """The moves are true, and every game is said to be won."""

    def all_won(record: Any) -> None:
        for game in (*record["model"], *record["fair"]):
            game["points"] = 2

    for part in _arena_parts(forge):
        forge.edit_json(part, "record", all_won)


@ADEQUACY.forgery(Adequate.RERUN)
def repeated_seed(forge: Forge) -> None:
    """The games of the first seed are entered again as those of the second."""
    first, second = _arena_parts(forge)
    second["record"] = first["record"]


@ADEQUACY.forgery(Adequate.RERUN)
def lowered_search_budget(forge: Forge) -> None:
    """The arena is played honestly, but with half the simulations that are registered."""
    from harness.adequacy.jobs import Code, Trial

    plan = forge.one("adequacy_plan")
    terms = msgspec.convert(plan["terms"] | {"simulations": plan["terms"]["simulations"] // 2}, Terms)
    cheap = Trial(Code(plan["game"]), Code.of(forge.blobs[plan["model"]].decode()), terms)
    for part in _arena_parts(forge):
        part["record"] = forge.store(msgspec.json.encode(cheap.do(msgspec.convert(part["job"], Job))))


@ADEQUACY.forgery(Adequate.RERUN)
def swapped_model(forge: Forge) -> None:
    """The games of a true model are put forward for one that takes wins for losses."""
    forge.one("adequacy_plan")["model"] = forge.store(upside_down("tic_tac_toe.py").encode())


@ADEQUACY.forgery(Adequate.TERMS)
def widened_margin(forge: Forge) -> None:
    """The receipt has a wider margin than the registration's file."""
    forge.one("adequacy_plan")["terms"]["margin"] = "0.5"


@ADEQUACY.forgery(Adequate.VERDICT)
def rejected_model_said_to_hold(forge: Forge) -> None:
    """The records are true, and the verdict is not theirs."""
    forge.one("adequacy_end", verdict="rejected").update(verdict="holds", outcome="hit")


@ADEQUACY.forgery(None)
def model_as_its_own_reference(forge: Forge) -> None:
    """The operator's game is replaced by a copy of the model, which the auditor's folder does not vouch for."""
    source = forge.store(upside_down("nim.py").encode() + b"\n")
    forge.one("adequacy_game")["source"] = source
    forge.one("adequacy_plan", name="own-game")["game"] = own_name(source)

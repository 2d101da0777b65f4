"""Forged tests, simplifications, transfers, fault searches and mutation tables."""

from collections.abc import Callable

import msgspec

from harness.gate.fixture import Fixture, Stage
from harness.gate.forge import Forge, Row
from harness.gate.forgeries.models import play_glow
from harness.worldmodels.folder import Model
from harness.worldmodels.receipts import Campaign, Modelled


def _glow(old: str = "", new: str = "") -> Model:
    """The Python half of the model that ships, with one text changed."""
    text = Model.shipped("glow").python["model.py"].replace("LAYOUTS", "_LAYOUTS").replace("MECHANICS", "_MECHANICS")
    return Model.of({"model.py": text.replace(old, new).encode()}, "glow")


def _wrong() -> Model:
    return _glow("1: ((0, 0), (0, -1), (0, 1), (-1, 0), (1, 0))", "1: ((0, 0),)")


def _sealed(stage: Stage) -> str:
    from harness.search.sealing import seal

    with stage.workspace.writer() as log:
        return seal(log, stage.workspace.library().find("glow"), 1).id


def _transferred(stage: Stage) -> None:
    from harness.worldmodels.transfer import transfer

    transfer(stage.workspace, _wrong(), _sealed(stage))


def _searched(stage: Stage) -> None:
    from harness.worldmodels.faults import faults

    faults(stage.workspace, _wrong(), _sealed(stage))


def _mutated(stage: Stage) -> None:
    from harness.worldmodels.mutate import mutate

    blind = Campaign(counts=(1, 0, 0, 0, 1, 0), without=("engine", "bound", "cover", "transfer", "beyond", "kernel"))
    mutate(stage.workspace, [(_glow(), _sealed(stage))], blind)


def _tested(stage: Stage) -> None:
    from harness.worldmodels.evaluate import evaluate

    evaluate(stage.workspace, _glow("def step", "def _step"), moves=4)


def _simplified(stage: Stage) -> None:
    from harness.worldmodels.simplify import simplify

    play_glow(stage)
    simplify(stage.workspace, _glow(), _glow("t.after == step(t.before, act(t.before, t.move))[0]", "True"))


TRANSFERRED = Fixture(
    "model-transfer", _transferred, slow=True, unseen=("drop model_transfer", "repeat model_transfer")
)
SEARCHED = Fixture("model-faults", _searched, slow=True, unseen=("drop model_faults", "repeat model_faults"))
MUTATED = Fixture("mutate", _mutated, slow=True, unseen=("drop mutate", "repeat mutate", "mutate.campaign"))
TESTED = Fixture("model-test", _tested, slow=True, unseen=("drop model_test", "repeat model_test"))
SIMPLIFIED = Fixture("model-simplify", _simplified, slow=True, unseen=("drop model_simplify", "repeat model_simplify"))


def _pass(forge: Forge, row: Row, changes: Callable[[Row], Row]) -> None:
    report = msgspec.json.decode(forge.blobs[row["report"]])
    report |= changes(report) | {"verdict": "holds", "reasons": []}
    row.update(verdict="holds", report=forge.store(msgspec.json.encode(report)))


@TRANSFERRED.forgery(Modelled.TRANSFER)
def failed_transfer_recorded_as_passed(forge: Forge) -> None:
    """A model with a wrong pattern is said to have the engine's bound, and a proof that transfers."""
    passed = dict.fromkeys(("proof_valid", "lean_agrees", "bound_correct", "sufficient_cover", "transfers"), True)
    hidden = dict.fromkeys(("breach", "disagreement", "missed_route"))
    _pass(forge, forge.one("model_transfer"), lambda report: passed | hidden | {"bound": report["engine_bound"]})


@MUTATED.forgery(Modelled.MUTATE)
def surviving_mutant_dropped(forge: Forge) -> None:
    """The mutant that no check caught is taken out of the table and the count."""
    row = forge.one("mutate")
    counts = {"injected": 1, "distinct": 1}
    _pass(forge, row, lambda report: counts | {"mutants": [each for each in report["mutants"] if "caught_by" in each]})
    row["injected"] = 1


@SEARCHED.forgery(Modelled.FAULTS)
def disagreement_hidden(forge: Forge) -> None:
    """The searches are said to have found nothing."""
    _pass(
        forge, forge.one("model_faults"), lambda r: {"disagreement": "", "found_after": dict.fromkeys(r["found_after"])}
    )


@TESTED.forgery(Modelled.TEST)
def untried_lean_recorded_as_passed(forge: Forge) -> None:
    """A model with no Lean half is said to replay its wins there."""
    _pass(forge, forge.one("model_test"), lambda _: {"wins_replay": True, "lean_differs": 0})


@SIMPLIFIED.forgery(Modelled.SIMPLIFY)
def lost_rejections_hidden(forge: Forge) -> None:
    """A rule that now accepts anything is said to reject all that it did."""
    _pass(forge, forge.one("model_simplify"), lambda report: {"rejected_after": report["rejected_before"]})

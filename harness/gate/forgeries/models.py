"""Forged world models and checks of them."""

import msgspec

from harness.gate.fixture import Fixture, Stage
from harness.gate.forge import Forge
from harness.gate.playing import play_instead, route
from harness.worldmodels.check import check
from harness.worldmodels.folder import Model, model_id
from harness.worldmodels.receipts import Modelled

_HEAD = 'from harness.worldmodels.kit import rule\nGAME = "glow"\n'
_TRUE = '@rule("The corner stays dark.")\ndef dark(t):\n    return t.frame_after[0, 0] == 5\n'
_FALSE = '@rule("Every move shows.")\ndef shows(t):\n    return (t.frame_after != t.frame_before).any()\n'
_PLAY = """games = ["glow"]
target = "levels_completed >= 1"
falsifier = "levels_completed == 0"
agent = {kind = "script", moves = "moves.txt"}
budget = {actions = 9}
"""


def play_glow(stage: Stage) -> None:
    stage.commit({"moves.txt": "\n".join([*route("glow")[:3], "ACTION6 0 0"])})
    stage.register("play", _PLAY)
    stage.run("play")


def _checked(stage: Stage) -> None:
    play_glow(stage)
    for rules in (_TRUE + _FALSE, _TRUE):
        check(stage.workspace, Model.of({"model.py": (_HEAD + rules).encode()}))


CHECKED = Fixture("model-check", _checked, unseen=("drop model_check", "repeat model_check"))


@CHECKED.forgery(Modelled.VERDICTS)
def false_relabelled(forge: Forge) -> None:
    """A rule's one FALSE becomes a TRUE, and the check is said to hold."""
    row = forge.one("model_check", verdict="rejected")
    tallies = msgspec.json.decode(forge.blobs[row["tallies"]])
    tallies[1] = tallies[0] | {"name": "shows"}
    row.update(verdict="holds", false=0, tallies=forge.store(msgspec.json.encode(tallies)))


@CHECKED.forgery(Modelled.CORPUS)
def transition_left_out(forge: Forge) -> None:
    """The transition that contradicts a rule is left out of the count and the tallies."""
    row = forge.one("model_check", verdict="rejected")
    tallies = [{"name": name, "true": 2, "na": 1} for name in ("dark", "shows")]
    row.update(verdict="holds", false=0, transitions=3, tallies=forge.store(msgspec.json.encode(tallies)))


@CHECKED.forgery(Modelled.FILES)
def model_changed_after_freezing(forge: Forge) -> None:
    """A rule's claim is reworded under the id that was frozen."""
    files = forge.find("model")[-1]["files"]
    files["model.py"] = forge.store(forge.blobs[files["model.py"]].replace(b"The corner", b"Everything"))


@CHECKED.forgery(Modelled.VERDICTS)
def model_changed_with_its_id(forge: Forge) -> None:
    """The checked model gives way to one that would have failed, with a new id to match."""
    frozen = forge.find("model")[-1]
    frozen["files"]["model.py"] = forge.store((_HEAD + _TRUE.replace("== 5", "== 4")).encode())
    frozen.update(model=model_id(frozen["name"], frozen["files"]), revised=["dark"], withdrawn=frozen.pop("withdrawn"))
    forge.find("model_check")[-1]["model"] = frozen["model"]


@CHECKED.forgery(Modelled.REVISION)
def withdrawal_hidden(forge: Forge) -> None:
    """A revision does not say that it withdrew the rule that failed."""
    del forge.find("model")[-1]["withdrawn"]


def _gated(stage: Stage) -> None:
    stage.commit({"moves.txt": "\n".join(["ACTION6 0 0", *route("glow")]), "book/model.py": _HEAD + _FALSE})
    stage.register("play", _PLAY + 'gate = {kind = "model", model = "book"}')
    stage.run("play")


GATED = Fixture("model-gate", _gated)


@GATED.forgery(Modelled.GATE)
def action_past_a_shut_gate(forge: Forge) -> None:
    """A true action is added after the check that refused it."""
    run = forge.run_of("play")
    play_instead(forge, run, "glow-v1", ["ACTION6 0 0", "ACTION6 0 0"])
    (admitting, *refusing), (first, _) = forge.find("model_check"), forge.find("action")
    frozen = forge.one("model")
    forge.remove(frozen, admitting, *refusing)
    forge.insert_after(forge.one("opening"), frozen, admitting)
    forge.insert_after(first, *refusing)
    forge.retally(run)


@GATED.forgery(Modelled.GATE)
def gate_kept_by_another_model(forge: Forge) -> None:
    """A model with the same verdicts stands in for the registered one."""
    frozen = forge.one("model")
    frozen["files"]["model.py"] = forge.store((_HEAD + _FALSE.replace("Every", "No")).encode())
    for row in (frozen, *forge.find("model_check")):
        row["model"] = model_id(frozen["name"], frozen["files"])

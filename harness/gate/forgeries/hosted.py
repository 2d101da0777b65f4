"""The fixture `hosted`, and forgeries of a run on a hosted service. Another ledger's served run plays the service."""

import json
import os
from unittest import mock

from harness import api
from harness.gate.fixture import Fixture, Stage
from harness.gate.forge import Forge
from harness.gate.playing import route
from harness.runs.checks import Rule

_TERMS = 'games = ["tank"]\ntarget = "levels_completed >= 1"\nfalsifier = "levels_completed == 0"\n'


def _build(stage: Stage) -> None:
    service = Stage(stage.folder / "service")
    service.register("service", f'{_TERMS}[agent]\nkind = "external"\n[budget]\nactions = 20\n')
    stage.commit({"tank.txt": "\n".join([*route("tank")[:7], "RESET", "ACTION1"])})
    agent = '[agent]\nkind = "script"\nmoves = "tank.txt"\n[budget]\nactions = 20\n'
    stage.register("hosted", f"{_TERMS}hosted = true\n{agent}")
    with api.serve(service.workspace, "service") as offer, mock.patch.dict(os.environ, offer.server.environment):
        stage.run("hosted")


HOSTED = Fixture("hosted", _build, unseen=("hosted_card.card", "hosted_scorecard.content", "swap unrelated receipts"))


@HOSTED.forgery(Rule.SCORECARD)
def actions_unseen_by_the_run(forge: Forge) -> None:
    """Has a scorecard with more actions than the run recorded."""

    def edit(text: bytes) -> bytes:
        scorecard = json.loads(text)
        scorecard["environments"][0]["actions"] += 40
        return json.dumps(scorecard).encode()

    forge.edit_salted(forge.one("hosted_scorecard"), "content", edit)


@HOSTED.forgery(Rule.SCORECARD)
def dropped_scorecard(forge: Forge) -> None:
    """Ends a hosted run without the service's scorecard."""
    forge.remove(forge.one("hosted_scorecard"))
    forge.retally(forge.run_of("hosted"))


@HOSTED.forgery(Rule.REPLAY)
def edited_hosted_frame(forge: Forge) -> None:
    """Changes a frame that the service sent."""
    forge.find("action")[-1]["frame"] = forge.one("opening")["frame"]

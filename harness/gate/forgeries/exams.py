"""The fixture `study-proof`, in which a scripted agent proves a bound with real Lean, and a forgery of that proof."""

from collections.abc import Sequence

from harness.agents.receipts import Examining
from harness.gate.fixture import Fixture, Stage
from harness.gate.forge import Forge
from harness.gate.forgeries.minds import STUDY_TERMS, calling
from harness.gate.forgeries.spending import ATTESTED
from harness.llm.scripted import Say, ScriptedModel
from harness.worldmodels.folder import Model

_PROVER = """
import json, numpy, model
from harness.worldmodels.kit import Price
plays, facing = json.load(open("plays.json")), model.remember(None, "RESET", None)
start = model.parse(numpy.array(plays[0]["before"]), 1, facing)
least, before = {start: 0}, None
for play in plays:
    facing = model.remember(facing, play["move"], None)
    if play["effect"] == "reset":
        least[model.parse(numpy.array(play["after"]), 1, facing)] = 0
while least != before:
    before = dict(least)
    for world, action in [(world, action) for world in least for action in range(4)]:
        after, price = model.step(world, action)
        if (paid := price.pay(least[world], CAP)) is not None and paid < least.get(after, CAP + 1):
            least[after] = paid
number = {world: n for n, world in enumerate(least)}
def term(value):
    if isinstance(value, int):
        return str(value)
    return ("⟨%s⟩" if hasattr(value, "_fields") else "[%s]") % ", ".join(map(term, value))
rows = [f"⟨{term(w)}, {least[w]}, {[number.get(model.step(w, a)[0], 0) for a in range(4)]}⟩" for w in least]
pages = ", ".join(f"[{', '.join(rows[n:n + 32])}]" for n in range(0, len(rows), 32)).replace(term(start.board), "board")
print(f'''import Level
open Proofbook Model
def board : Board := {term(start.board)}
def rows : Rows World := [{pages}]
theorem verdict : Sealed Level.game Level.openings CAP where
  unsolvable := fun start listed => model.unsolvable_of_rows (some CAP) rows Level.openings
    (by decide +kernel) (by decide +kernel) CAP (by simp) start listed
  tight := ⟨Level.openings[START]'(by decide), List.getElem_mem _, PLAN, by decide +kernel⟩''')
"""


def prover(cap: int, opening: int = 0, plan: Sequence[int] = (3, 3, 1, 1, 3, 3, 0)) -> str:
    """For the python tool: prints a Proof.lean that the agent's model of tank is sealed at this cap."""
    return _PROVER.replace("CAP", str(cap)).replace("START", str(opening)).replace("PLAN", str(list(plan)))


def _build(stage: Stage) -> None:
    """A model in which turns are too dear has a proof. Then a turn refutes it, and the agent claims the proof again."""
    files = {path: text.decode() for path, text in Model.shipped("tank").files.items()}
    dear = {
        p: t.replace("TURN_COST = 1", "TURN_COST = 2").replace("N_COST : Int := 1", "N_COST : Int := 2")
        for p, t in files.items()
    }
    claim = Say("BOUND: 10\nVERDICT: impossible_in_model_proved\nCONFIDENCE: 90")
    script = [
        *(calling("file", path=path, text=text) for path, text in dear.items()),
        calling("act", moves=["ACTION4", "RESET"]),
        calling("python", source=prover(9), save_as="Proof.lean"),
        claim,
        calling("act", moves=["ACTION2", "RESET"]),
        claim,
    ]
    with ScriptedModel(script).as_anthropic():
        stage.register("study", STUDY_TERMS.replace(" } }]", ", code = true } }]"))
        stage.run("study")


PROOF = Fixture("study-proof", _build, slow=True, unseen=(*ATTESTED, "drop sealed_result"))


@PROOF.forgery(Examining.PROOF)
def proof_about_a_refuted_model(forge: Forge) -> None:
    """Counts a valid proof after a recorded move has contradicted the model that it is about."""
    first, second = forge.find("testimony")
    second["proof"], second["model"] = first["proof"], first["model"]

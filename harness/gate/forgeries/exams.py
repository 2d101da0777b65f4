"""The fixture `study-proof`, in which a scripted agent proves a bound with real Lean, and a forgery of that proof."""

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
start = model.parse(numpy.array(json.load(open("plays.json"))[0]["before"]), 1, 3)
least = {start: 0}
for _ in range(CAP):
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
  tight := ⟨Level.openings[0]'(by decide), List.getElem_mem _, [3, 3, 1, 1, 3, 3, 0], by decide +kernel⟩''')
"""


def prover(cap: int) -> str:
    """For the python tool: prints a Proof.lean that level 1 of the agent's model of tank is sealed at this cap."""
    return _PROVER.replace("CAP", str(cap))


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

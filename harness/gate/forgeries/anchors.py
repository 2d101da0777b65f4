"""The fixture `witnessed`, and forgeries against an auditor who names a witness."""

import threading

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from harness.gate.fixture import Fixture, Stage
from harness.gate.forge import Forge
from harness.gate.forgeries.plays import terms
from harness.gate.playing import route
from ledger.anchors import outposts
from ledger.anchors.proofs import read_proof
from ledger.anchors.receipt import Anchoring
from ledger.anchors.witness import Witness, server
from ledger.checks import Integrity
from ledger.note import WITNESS_KEY, Signer


def _build(stage: Stage) -> None:
    with stage.workspace.writer() as log:
        witness = Witness(stage.folder / "witness", "witness.example", [log.key()], stage.workspace.keys)
        stage.trust.write_text(f"log {log.key()}\nwitness one {witness.signer.key}\nquorum one\n")
        with server(witness) as listening:
            thread = threading.Thread(target=listening.serve_forever, args=(0.01,))
            thread.start()
            try:
                outposts.add(log, "witness", f"http://127.0.0.1:{listening.server_port}", str(witness.signer.key))
                stage.commit({"glow.txt": "\n".join(route("glow")[:2])})
                stage.register("seen", terms('["glow"]', "glow.txt", 5))
                stage.run("seen")
            finally:
                listening.shutdown()
                thread.join()


WITNESSED = Fixture("witnessed", _build, unseen=("drop anchor", "repeat anchor"))


def _witness(forge: Forge) -> Signer:
    return forge.signer_of((forge.folder / "witness" / "key").read_text().strip())


def _strip(forge: Forge) -> None:
    forge.remove(*forge.find("anchor"))
    del forge.one("start")["nonce"]
    forge.retally(forge.one("start")["run"])


def _anchor(forge: Forge, signer: Signer, size: int | None = None, later: int = 0) -> str:
    """Insert a cosignature of the first `size` receipts after them, and return its nonce."""
    forge.relink()
    rows = forge.rows[:size]
    head = forge.head([msgspec.json.encode(row) for row in rows])
    proof = signer.sign(str(head), rows[-1]["t"] // 10**6 + later).encode()
    nonce = read_proof("witness", proof, head).nonce
    fields = {"via": "witness", "size": head.size, "root": head.root.hex(), "nonce": nonce, "proof": forge.store(proof)}
    forge.insert_after(rows[-1], {"kind": "anchor/1", "t": rows[-1]["t"], **fields})
    return nonce


def _other_witness(forge: Forge) -> Signer:
    return Signer(_witness(forge).key.name, Ed25519PrivateKey.generate(), WITNESS_KEY)


@WITNESSED.forgery(Anchoring.PROOF)
def history_rewritten_under_its_anchors(forge: Forge) -> None:
    """Changes a receipt that a witness has cosigned."""
    forge.one("start")["sandboxed"] ^= True


@WITNESSED.forgery(Anchoring.PROOF)
def cosignature_of_another_checkpoint(forge: Forge) -> None:
    """Shows an earlier cosignature as covering the whole log."""
    *_, earlier, last = forge.find("anchor")
    last.update(proof=earlier["proof"], nonce=earlier["nonce"])


@WITNESSED.forgery(Anchoring.UNANCHORED, "trust file")
def anchors_stripped(forge: Forge) -> None:
    """Rewrites the log with no anchors, since the witness would refuse it."""
    _strip(forge)


@WITNESSED.forgery(Anchoring.UNANCHORED, "trust file")
def end_of_the_log_not_witnessed(forge: Forge) -> None:
    """Shows a run whose play no witness has seen."""
    forge.remove(forge.find("anchor")[-1])


@WITNESSED.forgery(Anchoring.UNANCHORED, "trust file")
def witness_of_the_operators_own(forge: Forge) -> None:
    """Has a second history cosigned by another key with the witness's name."""
    _strip(forge)
    _anchor(forge, _other_witness(forge))


@WITNESSED.forgery(Integrity.SIGNATURE, "trust file")
def made_up_cosignature(forge: Forge) -> None:
    """Signs a cosignature with another key, under the id of the witness's."""
    impostor = _other_witness(forge)
    impostor.key = _witness(forge).key
    _strip(forge)
    _anchor(forge, impostor)


@WITNESSED.forgery(Anchoring.LATE, "trust file")
def late_registration(forge: Forge) -> None:
    """Plays first, and goes to the witness only with the result."""
    _strip(forge)
    _anchor(forge, _witness(forge))


@WITNESSED.forgery(Anchoring.LATE, "trust file")
def nonce_from_an_untrusted_anchor(forge: Forge) -> None:
    """Has the registration witnessed in time, but takes the run's nonce from a cosignature of its own."""
    _strip(forge)
    _anchor(forge, _witness(forge), forge.position(forge.one("start")))
    forge.one("start")["nonce"] = _anchor(forge, _other_witness(forge), forge.position(forge.one("start")))
    forge.retally(forge.one("start")["run"])
    _anchor(forge, _witness(forge))


@WITNESSED.forgery(Anchoring.BACKDATED)
def log_backdated_by_a_year(forge: Forge) -> None:
    """Writes the log with a clock that is set back, to claim an early result."""
    _strip(forge)
    _anchor(forge, _witness(forge), later=365 * 86_400)


@WITNESSED.forgery(Anchoring.NONCE)
def chosen_nonce(forge: Forge) -> None:
    """Picks the run's seed, to repeat a rehearsal."""
    _strip(forge)
    forge.one("start")["nonce"] = "0" * 64
    forge.retally(forge.one("start")["run"])


@WITNESSED.forgery(Anchoring.NONCE)
def anchor_with_a_chosen_nonce(forge: Forge) -> None:
    """Gives an anchor a nonce that does not come from its cosignature."""
    forge.find("anchor")[-1]["nonce"] = "0" * 64


@WITNESSED.forgery(Anchoring.LOG_KEY, "trust file")
def fresh_log_for_the_good_run(forge: Forge) -> None:
    """Keeps a second ledger, and shows whichever went better."""
    forge.signer = Signer("proofbook/second", Ed25519PrivateKey.generate())
    forge.rows[0]["key"] = str(forge.signer.key)
    _strip(forge)

"""A real witness process, a real timestamp authority and a real git remote, all on this machine."""

import json
import shutil
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
import pytest

from harness import api
from harness.audit.query import query
from harness.games.identity import GameReceipt
from harness.games.library import Library
from ledger import Ledger
from ledger.anchors import outposts
from ledger.anchors.trust import parse_trust
from ledger.anchors.witness import Witness
from ledger.errors import BadInput, Refused
from ledger.note import Checkpoint, to_base64
from tests.support import PROOFBOOK, rejections, route

WIN, MISS = {"glow": route("glow")[:2]}, {"glow": ["ACTION6 0 0"]}


def log_key(book):
    with book.workspace.writer() as log:
        return str(log.key())


def add(book, *outpost):
    with book.workspace.writer() as log:
        outposts.add(log, *outpost)


@pytest.fixture
def witness(book):
    command = [
        PROOFBOOK,
        "witness",
        "--log",
        log_key(book),
        "--port",
        "0",
        "--state",
        book.folder / "witness",
        "--json",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            found = json.loads(process.stdout.readline())
            book.trust.write_text(f"log {log_key(book)}\nwitness one {found['key']} {found['url']}\nquorum one\n")
            yield "witness", found["url"], found["key"]
        finally:
            process.terminate()


def snapshot(book, name):
    return shutil.copytree(book.workspace.ledger, book.folder / name)


def test_a_witnessed_run(book, witness):
    assert book.cli("anchor", "add", *witness).status == 0
    book.play("seen", WIN)
    bundle = api.export(book.workspace, book.folder / "seen.zip").path
    audited = book.cli("audit", bundle, "--trust", book.trust, "--require", "witnessed", "--json")
    assert (audited.status, audited.json["anchor"]) == (0, "witnessed")
    assert query(book.workspace, "SELECT count(*) FROM starts JOIN anchors USING (nonce)").rows == [(1,)]
    unaided = book.audit(bundle)
    assert (unaided.verdict, unaided.anchor) == ("holds", "self-signed")
    assert "--trust" in rejections(book.audit(bundle, require="timestamped"))["unanchored-log"]


def test_a_rewritten_history_is_rejected(book, witness):
    add(book, *witness)
    book.play("missed", MISS)
    forge = book.forge()
    forge.remove(*forge.find("anchor"), *(row for row in forge.rows if "run" in row))
    forged = forge.write(book.folder / "forged")
    assert book.audit(forged).verdict == "holds"
    with Ledger(forged) as log, pytest.raises(Refused, match="has seen"):
        outposts.add(log, *witness)
    assert "unanchored-log" in rejections(book.audit(forged, trust=book.trust))


def test_of_two_histories_only_one_is_cosigned(book, witness):
    add(book, *witness)
    book.script("once", WIN)
    fork = api.Workspace(snapshot(book, "fork"))
    book.run("once")
    with pytest.raises(Refused, match="has seen"):
        api.run(fork, "once")
    outposts.remove(fork.ledger, witness[1])
    api.run(fork, "once")
    with fork.writer() as log:
        log.extend([GameReceipt.of(Library().find("glow")) for _ in range(9)])  # As long as the other history.
        with pytest.raises(Refused, match="another history"):
            outposts.add(log, *witness)
    assert (book.audit(fork.ledger).verdict, book.audit(trust=book.trust).verdict) == ("holds", "holds")
    assert "unanchored-log" in rejections(book.audit(fork.ledger, trust=book.trust))


def test_a_cut_log_is_rejected_though_all_of_it_was_cosigned(book, witness):
    add(book, *witness)
    book.play("won", WIN)
    early = snapshot(book, "early")
    book.play("missed", MISS)
    assert "held by the witness one" in rejections(book.audit(early, trust=book.trust))["kept-checkpoint"]
    book.trust.write_text(book.trust.read_text().replace(witness[1], ""))
    offline = book.audit(early, trust=book.trust)
    assert (offline.verdict, "Nobody was asked" in offline.claims[-1].reason) == ("holds", True)


def test_a_late_registration_is_rejected(book, witness):
    book.play("late", WIN)
    add(book, *witness)
    assert "starts a run of late" in rejections(book.audit(trust=book.trust))["late-registration"]
    lenient = book.audit(trust=book.trust, require="self-signed")
    assert (lenient.verdict, lenient.anchor) == ("holds", "self-signed")


def test_runs_at_once_share_a_witness(book, witness):
    add(book, *witness)
    book.script("four", WIN, runs=4)
    with ThreadPoolExecutor(4) as pool:
        assert [ran.status for ran in pool.map(lambda _: book.cli("run", "four"), range(4))] == [0] * 4
    assert book.audit(api.export(book.workspace, book.folder / "four.zip").path, trust=book.trust).anchor == "witnessed"


def test_a_withdrawal_and_an_export_in_the_middle_of_a_run_are_witnessed(book, witness):
    add(book, *witness)
    book.script("spare", WIN)
    api.withdraw(book.workspace, "spare", "Not needed.")
    assert book.audit(trust=book.trust).anchor == "witnessed"
    book.script("long", {"glow": ["ACTION5"] * 4000}, actions=4000)
    book.trust.write_text(book.trust.read_text().replace(witness[1], ""))
    with ThreadPoolExecutor(1) as pool:
        running, bundles = pool.submit(book.cli, "run", "long"), []
        while not running.done() and len(bundles) < 3:
            if api.status(book.workspace).runs:
                bundles.append(api.export(book.workspace, book.folder / f"{len(bundles)}.zip").path)
    assert {book.audit(bundle, trust=book.trust).anchor for bundle in bundles} == {"witnessed"}


def test_a_witness_that_is_down_stops_the_launch_before_it_costs_a_run(book, witness):
    add(book, *witness)
    settings = book.workspace.ledger / "local/anchors.json"
    settings.write_text(settings.read_text().replace(witness[1], f"{witness[1]}/gone"))
    book.script("first", WIN)
    with pytest.raises(Refused, match="did not cosign"):
        book.run("first")
    assert api.status(book.workspace).runs == []


def test_a_clock_that_is_behind_is_refused_before_it_spoils_the_log(book, witness, monkeypatch):
    monkeypatch.setattr(outposts.time, "time", lambda: time.time_ns() / 1e9 - 7200)
    with pytest.raises(Refused, match=r"clock is 7[12]\d\d seconds behind"):
        add(book, *witness)
    assert api.status(book.workspace).receipts == 1


def test_the_witness_refuses_an_oversized_request(witness):
    assert httpx.post(f"{witness[1]}/add-checkpoint", headers={"Content-Length": "0"}).status_code == 400
    assert httpx.post(f"{witness[1]}/add-checkpoint", content=bytes(65_537)).status_code == 413


def test_the_witness_protocol(tmp_path):
    with Ledger(tmp_path / "log") as log, Ledger(tmp_path / "unknown") as unknown:
        witness = Witness(tmp_path / "witness", "witness.example", [log.key()])

        def submit(old, note, proof=()):
            return witness.add_checkpoint(
                f"old {old}\n{''.join(to_base64(n) + chr(10) for n in proof)}\n".encode() + note
            )

        def signed(size, root, signer=log.signer):
            return signer.sign(str(Checkpoint(log.key().name, size, root))).encode()

        log.extend([{"kind": "note/1"}] * 2)
        assert submit(0, unknown.note).status == 404
        assert submit(0, signed(3, bytes(32), unknown.signer)).status == 403
        assert submit(4, log.note).status == 400
        assert submit(0, log.note, [bytes(32)]).status == submit(0, signed(0, bytes(32))).status == 422
        assert submit(0, log.note).body.startswith("— witness.example ")
        assert submit(0, log.note) == (409, "3\n", "text/x.tlog.size")
        assert submit(3, signed(3, bytes(32))).status == 422
        log.extend([{"kind": "note/1"}] * 4)
        witness = Witness(tmp_path / "witness", "witness.example", [log.key()])  # It remembers across a restart.
        assert submit(3, log.note, log.prove_consistency(3, 7)[::-1]).status == 422
        assert submit(3, log.note, log.prove_consistency(3, 7)).status == 200


def test_a_kept_checkpoint_and_a_rotated_key(book):
    book.trust.write_text(f"\ufeff# ours\r\n\r\nlog {log_key(book)}\r\n")
    book.play("won", WIN)
    early = snapshot(book, "early")
    assert book.cli("key", "rotate").status == 0
    book.play("missed", MISS)
    assert book.cli("audit", "--trust", book.trust, "--keep", book.folder / "kept").status == 0
    assert book.audit(since=(book.folder / "kept", early / "checkpoint")).verdict == "holds"
    assert "it was cut" in rejections(book.audit(early, since=(book.folder / "kept",)))["kept-checkpoint"]


AUTHORITY = """
[tsa]
default_tsa = one
[one]
serial = serial
signer_cert = tsa.pem
signer_key = tsa.key
signer_digest = sha256
default_policy = 1.2.3.4
digests = sha256
ess_cert_id_alg = sha256
"""


def make_authority(folder):
    folder.mkdir()
    (folder / "tsa.cnf").write_text(AUTHORITY)
    (folder / "serial").write_text("01\n")
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    signer = "-addext basicConstraints=CA:FALSE -addext extendedKeyUsage=critical,timeStamping"
    for command in (
        f"{new} -subj /CN=root -keyout root.key -out root.pem",
        f"{new} -subj /CN=tsa -keyout tsa.key -out tsa.pem -CA root.pem -CAkey root.key {signer}",
    ):
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_a_timestamped_run(book):
    folder = make_authority(book.folder / "authority")

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            (folder / "query").write_bytes(self.rfile.read(int(self.headers["Content-Length"])))
            reply = subprocess.run(
                ["openssl", "ts", "-reply", "-config", "tsa.cnf", "-queryfile", "query"],
                cwd=folder,
                capture_output=True,
            )
            self.send_response(200)
            self.end_headers()
            self.wfile.write(reply.stdout)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            add(book, "timestamp", f"http://127.0.0.1:{server.server_port}")
            book.play("stamped", WIN)
        finally:
            server.shutdown()
    book.trust.write_text(f"log {log_key(book)}\ntimestamp authority/root.pem\n")
    report = book.audit(trust=book.trust)
    assert (report.verdict, report.anchor) == ("holds", "timestamped")
    assert f"saw it from {time.strftime('%Y', time.gmtime())}-" in report.claims[-1].reason
    assert "unanchored-log" in rejections(book.audit(trust=book.trust, require="witnessed"))
    forge = book.forge()
    *_, earlier, last = forge.find("anchor")
    last.update(proof=earlier["proof"], nonce=earlier["nonce"])
    assert "another checkpoint" in rejections(book.audit(forge.write(book.folder / "reused")))["anchor-proof"]
    make_authority(book.folder / "stranger")
    book.trust.write_text(f"log {log_key(book)}\ntimestamp stranger/root.pem\n")
    assert "unanchored-log" in rejections(book.audit(trust=book.trust))


def test_a_git_remote_keeps_the_history(book):
    remote = book.folder / "remote.git"
    subprocess.run(["git", "init", "-q", "--bare", remote], check=True)
    subprocess.run(["git", "-C", remote, "config", "receive.denyNonFastForwards", "true"], check=True)
    book.trust.write_text(f"log {log_key(book)}\ngit remote.git\n")
    add(book, "git", str(remote))
    book.play("won", WIN)
    early = snapshot(book, "early")
    book.play("missed", MISS)
    report = book.audit(trust=book.trust)
    assert (report.verdict, report.anchor) == ("holds", "self-signed")
    assert "unanchored-log" in rejections(book.audit(trust=book.trust, require="witnessed"))
    forge = book.forge()
    forge.remove(forge.find("anchor")[-1])
    assert "git remote" in rejections(book.audit(forge.write(book.folder / "tail"), trust=book.trust))["unanchored-log"]
    assert "kept-checkpoint" in rejections(book.audit(early, trust=book.trust))
    with Ledger(early) as log, pytest.raises(Refused, match="another history"):
        outposts.anchor(log)
    shutil.rmtree(remote)
    assert book.audit(trust=book.trust).verdict == "unchecked"


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    with Ledger(folder / "log") as log:
        return {"log": log.key()} | {name: Witness(folder / name, name, []).signer.key for name in "abc"}


def test_quorums(keys):
    text = "log {log}\nwitness a {a}\nwitness b {b}\nwitness c {c}\n"
    text += "group either any b c\ngroup both all a either\nquorum both"
    trust = parse_trust(text.format(**keys), Path("trust"))
    assert [trust.has_quorum(names) for names in ("ab", "ac", "bc", "a", "")] == [True, True, False, False, False]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("witness a {a}\nquorum a", "needs a line `log VKEY`"),
        ("log {log}\nwitness a {a}", "needs a line `quorum"),
        ("log {a}", "trust:1: .*different types"),
        ("log {log}\nwitness a {a}\nwitness b {a}", "trust:3: .*count twice"),
        ("log {log}\nwitness a {a}\ngroup g 2 a a", "once each"),
        ("log {log}\nwitness a {a}\ngroup g 0 a", "count within its size"),
        ("log {log}\nquorum z", "defined above"),
        ("logs {log}", "Expected a line"),
    ],
)
def test_a_mistake_in_a_trust_file_is_named(keys, text, message):
    with pytest.raises(BadInput, match=message):
        parse_trust(text.format(**keys), Path("trust"))

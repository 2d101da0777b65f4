import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from ledger.note import to_base64

GO_PATH = Path("/usr/share/gocode")


@pytest.mark.skipif(
    not (shutil.which("go") and (GO_PATH / "src/golang.org/x/mod").is_dir()),
    reason="needs Debian's golang-go and golang-golang-x-mod-dev",
)
def test_go_accepts_our_checkpoint_and_proofs(log, notes, tmp_path):
    environment = os.environ | {"GO111MODULE": "off", "GOPATH": str(GO_PATH), "GOCACHE": str(tmp_path / "cache")}
    subprocess.run(
        ["go", "build", "-o", tmp_path / "verifier", Path(__file__).with_name("verifier.go")],
        env=environment,
        check=True,
    )
    log.extend(notes(2500))
    places = [1, 2, 3, 700, 1023, 1024, 1025, 2048, 2499, 2500]
    claims = {
        "Key": str(log.key()),
        "Note": log.note.decode(),
        "Lines": [line.decode() for _, line in log.lines()],
        "Inclusion": {n: list(map(to_base64, log.prove_inclusion(n, log.size))) for n in places},
        "Consistency": {n: list(map(to_base64, log.prove_consistency(n, log.size))) for n in places},
    }

    def verdict():
        return subprocess.run([tmp_path / "verifier"], input=json.dumps(claims), capture_output=True, text=True).stdout

    assert verdict() == "accepted 20 proofs\n"
    claims["Inclusion"][700].reverse()
    assert verdict() == "invalid transparency proof\n"

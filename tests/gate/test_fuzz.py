"""Seeded fuzzing of the log and bundle parsers. PROOFBOOK_FUZZ_SECONDS runs it for that long, from a new seed."""

import itertools
import os
import random
import shutil
import time
import zipfile

import pytest

from harness.audit.auditor import audit
from harness.executor import Lost
from harness.gate.fixture import Stage
from harness.gate.forgeries.plays import PLAYS
from ledger import bundle

SECONDS = float(os.environ.get("PROOFBOOK_FUZZ_SECONDS", "0"))
TOKENS = [
    b"\0",
    b"\xff" * 4,
    b"\n",
    b"\r\n",
    b'"',
    b"\\",
    b"[" * 40,
    b"{",
    b"}",
    b"-1",
    b"1e999",
    b"9" * 5000,
    b"null",
    b"\\ud800",
]
VALUES = [
    0,
    -1,
    2**53,
    2**64,
    "",
    "x" * 300,
    "blob:" + "0" * 64,
    [],
    [[]],
    {},
    {"a": 1},
    True,
    "0/0",
    "9" * 5000 + "/1",
]


def mutate(chance, data):
    data = bytearray(data)
    for _ in range(chance.choice([1, 1, 2, 8])):
        start, other = (chance.randrange(len(data) + 1) for _ in range(2))
        piece = chance.choice(
            [chance.choice(TOKENS), chance.randbytes(1), b"", data[other : other + chance.randrange(400)]]
        )
        data[start : start + chance.choice([0, 1, 1, 4, 200])] = piece
    return bytes(data)


def damage_a_field(chance, forge):
    row = chance.choice(forge.rows)
    name = chance.choice(list(row))
    if row[name] in list(forge.blobs) and chance.random() < 0.8:
        row[name] = forge.store(mutate(chance, forge.blobs[row[name]]))
    else:
        row[name] = chance.choice([chance.choice(VALUES), chance.choice(forge.rows).get(name, 1)])


def mutant(chance, forge, folder):
    """Most are signed again, or nothing past the first digest would be reached."""
    layer = chance.choice(["field", "field", "lines", "member", "member", "contents", "zip"])
    if layer == "field":
        damage_a_field(chance, forge)
    elif layer == "lines":
        forge.edit_text = lambda text: mutate(chance, text)
    path = forge.write(folder)
    members = {name: (path / name).read_bytes() for name in bundle.LISTED}
    if layer == "member":
        name = chance.choice(bundle.LISTED)
        (path / name).write_bytes(mutate(chance, members[name]))
        members[name] = (path / name).read_bytes()
    if layer in ("field", "lines", "member") and chance.random() < 0.5:
        return path
    bundle.write_zip(path := folder / "bundle.zip", forge.signer, {name: [data] for name, data in members.items()})
    if layer == "contents":
        with zipfile.ZipFile(path) as archive:
            members["contents"] = mutate(chance, archive.read("contents"))
        with zipfile.ZipFile(path, "w") as archive:
            for name, data in members.items():
                archive.writestr(name, data)
    elif layer == "zip":
        data = path.read_bytes()
        cut = chance.choice([0, len(data) - 400])  # The directory is at the end.
        path.write_bytes(data[:cut] + mutate(chance, data[cut:]))
    return path


class Parsing:
    """Runs each claim's checker here, where a crash is seen, except those that would replay."""

    workers = 1

    def run(self, tasks):
        for index, task in enumerate(tasks):
            yield index, Lost("skipped") if type(task.run.args[0]).__name__ == "Replay" else task.run()


@pytest.mark.xdist_group("fuzz")
def test_no_mutant_crashes_an_audit(tmp_path):
    PLAYS.build(stage := Stage(tmp_path / "stage"))
    first, deadline, reached = time.time_ns() if SECONDS else 0, time.monotonic() + SECONDS, set()
    for seed in itertools.count(first):
        if seed >= first + 250 and time.monotonic() > deadline:
            break
        try:
            report = audit(mutant(random.Random(seed), stage.forge(), tmp_path / "mutant"), executor=Parsing())
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise
        reached |= {claim.check for claim in report.claims}
        shutil.rmtree(tmp_path / "mutant")
    print(f"{seed - first} mutants reached {len(reached) - 1} checks")
    assert {"line-format", "blob-damaged", "bundle-digest", "note-format", "receipt-fields", "manifest"} <= reached

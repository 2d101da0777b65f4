"""Kills, torn writes and full disks."""

import os
import random
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from harness import sandbox
from ledger import Blob, Ledger, Reader, verify
from ledger.errors import CannotCheck, Refused, Rejected
from ledger.receipts import Repair
from ledger.tree import BLOCK
from tests.support import ROOT


def start_writer(folder, acknowledged, seed):
    """A process that appends for ever, and says what each append returned for."""
    if pid := os.fork():
        return pid
    try:
        chance = random.Random(seed)
        with Ledger(folder) as log:
            while True:
                names = [b"%d-%d" % (seed, chance.getrandbits(60)) for _ in range(chance.choice([1, 1, 5, 40]))]
                log.extend([{"kind": "note/1", "text": Blob(name)} for name in names])
                os.write(acknowledged, b"".join(name + b"\n" for name in names))
    finally:
        os._exit(1)


@pytest.mark.parametrize("kills", [24, pytest.param(200, marks=pytest.mark.slow)])
def test_eight_writers_killed_at_random_lose_nothing_acknowledged(tmp_path, kills):
    folder, chance = tmp_path / "evidence", random.Random(kills)
    with (tmp_path / "acknowledged").open("ab") as acknowledged:
        Ledger(folder).close()
        writers = [start_writer(folder, acknowledged.fileno(), seed) for seed in range(8)]
        try:
            for kill in range(kills):
                time.sleep(chance.random() / 50)
                victim = writers.pop(chance.randrange(8))
                os.kill(victim, signal.SIGKILL)
                assert os.waitpid(victim, 0)[1] == signal.SIGKILL, "a writer failed by itself"
                writers.append(start_writer(folder, acknowledged.fileno(), 8 + kill))
                if kill % (kills // 3) == 0:
                    verify(folder)
        finally:
            for pid in writers:
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
    with Ledger(folder) as log:
        stored = b"".join(line for _, line in log.lines())
        found = verify(folder)
        assert (found.checkpoint.size, found.unsigned, found.torn_bytes) == (log.size, 0, 0)
    wanted = {Blob(name).encode() for name in (tmp_path / "acknowledged").read_bytes().split(b"\n")[:-1]}
    assert len(wanted) > kills
    assert wanted <= set(stored.split(b'"'))


def test_a_crash_at_any_byte_of_an_append_is_repaired(tmp_path, log, notes):
    log.extend(notes(BLOCK - 2))
    names = ("blobs.pack", "log.jsonl", "checkpoint")
    before = [(log.folder / name).read_bytes() for name in names]
    log.extend(notes(3, start=BLOCK))  # It runs over the end of a block.
    pack, text, _ = ((log.folder / name).read_bytes() for name in names)
    moments = [(pack[:size], before[1]) for size in range(len(before[0]), len(pack), 7)]
    moments += [(pack, text[:size]) for size in (*range(len(before[1]), len(text), 7), len(text))]
    for pack_then, text_then in moments[1:]:
        for name, content in zip(names, (pack_then, text_then, before[2]), strict=True):
            (log.folder / name).write_bytes(content)
        complete, torn = text_then.count(b"\n"), text_then.rpartition(b"\n")[2]
        found = verify(log.folder)
        assert (found.checkpoint.size + found.unsigned, found.torn_bytes) == (complete, len(torn))
        with Ledger(log.folder) as mended:
            repairs = list(mended.entries(Repair))
            if text_then != before[1]:
                ((position, _, repair),) = repairs
                assert (position, repair.adopted) == (complete, complete - (BLOCK - 1))
                assert mended.blob(position, repair.torn) == torn
            mended.extend(notes(2))
        assert verify(log.folder).checkpoint.size == complete + len(repairs) + 2


def test_a_short_write_is_an_error_and_the_next_append_repairs_it(log, notes):
    log.extend(notes(20))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (log.log_size + 30, limits[1]))
    try:
        with pytest.raises(CannotCheck, match="File too large"):
            log.extend(notes(1, start=20))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert verify(log.folder).torn_bytes == 30
    log.extend(notes(1, start=20))
    assert [entry.position for entry in log.entries(Repair)] == [21]
    assert verify(log.folder).checkpoint.size == 23


FILL_THE_DISK = """
import os
from ledger import Blob, Ledger, verify
from ledger.errors import CannotCheck
open("/tmp/ballast", "wb").write(bytes(50_000))
log, acknowledged = Ledger("/tmp/evidence"), 1
try:
    while True:
        log.append({"kind": "note/1", "text": Blob(os.urandom(100))})
        acknowledged += 1
except CannotCheck as failure:
    assert "No space left" in str(failure)
assert verify("/tmp/evidence").checkpoint.size == acknowledged > 100
os.unlink("/tmp/ballast")
log.append({"kind": "note/1"})
print(verify("/tmp/evidence").checkpoint.size - acknowledged)
"""


def test_a_full_disk_loses_nothing():
    visible = [Path(sys.prefix), Path(sys.base_prefix), ROOT]
    policy = sandbox.Policy(visible, scratch_bytes=200_000, environment={"XDG_CONFIG_HOME": "/tmp"})
    done = subprocess.run(sandbox.require().wrap([sys.executable, "-c", FILL_THE_DISK], policy), capture_output=True)
    assert done.stdout in (b"1\n", b"2\n"), done.stderr.decode()


def test_a_log_cut_below_its_checkpoint_still_reads_and_is_never_signed_again(log, notes):
    log.extend(notes(10))
    os.truncate(log.folder / "log.jsonl", log.log_size - 30)
    with Reader(log.folder) as reader:
        assert [reader.entry(position).receipt["n"] for position in range(1, reader.size)] == list(range(9))
        assert "has 10, and then a torn line of" in reader.damage()
    with pytest.raises(Rejected, match="it was cut"):
        verify(log.folder)
    for append in (lambda: Ledger(log.folder), lambda: log.extend(notes(1))):
        with pytest.raises(Refused, match="cut"):
            append()


def test_a_repair_never_cuts_a_blob_that_is_cited(log, notes):
    log.extend(notes(2))
    pack = log.folder / "blobs.pack"
    pack.write_bytes(harmed := b"\xff" + pack.read_bytes()[1:])
    with pytest.raises(Refused, match="Receipt 1 cites blob:"):
        Ledger(log.folder)
    assert pack.read_bytes() == harmed

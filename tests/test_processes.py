import os
import subprocess
import sys

import pytest

from harness.processes import cpu_seconds, family


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_family_has_the_grandchildren_and_no_one_else():
    script = "import os; held = b'x' * (30 << 20); print(os.getpid(), flush=True); input()"
    line = ["sh", "-c", '"$@"; exit', "sh", sys.executable, "-c", script]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as shell:
        grandchild = int(shell.stdout.readline())
        found = {process.pid: process for process in family(shell.pid)}
        shell.stdin.write(b"\n")
    assert set(found) == {shell.pid, grandchild}
    assert found[grandchild].resident_bytes >= found[grandchild].private_bytes >= 30 << 20
    assert (list(family(shell.pid)), cpu_seconds(os.getpid()) > 0) == ([], True)

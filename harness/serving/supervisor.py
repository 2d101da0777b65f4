"""The first process of an agent's sandbox. It needs only the standard library, and is run from its text.

It opens a listening socket inside the sandbox's own network and hands it out, so the agent reaches the harness with no
proxy between them and reaches nothing else. When the agent exits or the harness hangs up, all that was started dies.
"""

import contextlib
import ctypes
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

_SET_CHILD_SUBREAPER = 36


def main() -> None:
    control = socket.socket(fileno=0)
    with socket.create_server(("127.0.0.1", 0), backlog=512) as listener:
        socket.send_fds(control, [b"+"], [listener.fileno()])
    if not (line := control.makefile("rb").readline()):
        return
    command, environment = json.loads(line)
    if sys.platform == "linux":  # Without a sandbox too, a process that leaves its parent comes to us.
        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        agent = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, process_group=0)
    except OSError as error:
        print(f"Cannot start {command[0]}: {error.strerror}.", flush=True)
        sys.exit(127)
    threading.Thread(target=_kill_at_hangup, args=(control, agent.pid), daemon=True).start()
    while (ended := os.wait())[0] != agent.pid:
        pass
    with contextlib.suppress(ChildProcessError):
        while True:
            _kill_children(agent.pid)
            os.wait()
    status = os.waitstatus_to_exitcode(ended[1])
    os._exit(status if status >= 0 else 128 - status)


def _kill_at_hangup(control: socket.socket, agent: int) -> None:
    with contextlib.suppress(OSError):
        control.recv(1)
    _kill_children(agent)


def _kill_children(agent: int) -> None:
    with contextlib.suppress(OSError):
        os.killpg(agent, signal.SIGKILL)
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(path.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                os.kill(int(path.parent.name), signal.SIGKILL)


if __name__ == "__main__":
    main()

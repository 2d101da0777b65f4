"""A real model on loopback: SmolLM2-135M-Instruct under llama.cpp. Both are fetched into the cache on first use."""

import fcntl
import socket
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest

from harness import toolchain
from ledger.errors import CannotCheck

HERE = Path(__file__).parent
LLAMA = toolchain.Tool("llama.cpp", 400, ("llama.cpp * cpu*", "python=3.12", "uv"), pypi=("gguf", "huggingface_hub"))


@dataclass(frozen=True)
class LocalModel:
    url: str
    name = "smol"
    prices = 'date = 2027-01-01\n[models.smol]\nprovider = "local"\ninput = 1_000_000\noutput = 5_000_000\n'
    """Made up, so that there is something to meter."""

    @property
    def env(self):
        return {"LOCAL_BASE_URL": self.url}


def weights(programs):
    final, wide, draft = (programs.parent / f"smol{part}.gguf" for part in ("", "-f16", "-draft"))
    with final.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not final.exists():
            for step in (
                [programs / "python", HERE / "to_gguf.py", wide],
                [programs / "llama-quantize", wide, draft, "Q8_0"],
            ):
                if (done := subprocess.run(step, capture_output=True, text=True, errors="replace")).returncode:
                    raise CannotCheck(done.stderr[-500:])
            wide.unlink()
            draft.rename(final)
    return final


@pytest.fixture(scope="session")
def local_model():
    try:
        programs = toolchain.ensure(LLAMA) / "bin"
        model = weights(programs)
    except CannotCheck as failure:
        pytest.skip(f"the local model cannot be fetched: {failure}")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [programs / "llama-server", "-m", model, "--chat-template-file", HERE / "tools.jinja"]
    command += f"--host 127.0.0.1 --port {port} -t 1 -tb 1 -np 1 -c 8192 --offline --no-ui --cache-ram 0".split()
    command += ["--no-warmup", "-fa", "off", "--temp", "1.5", "--top-k", "100"]
    command += ["--logit-bias", "38+3"]  # The digit 6, since its clicks are malformed and the tests want some.
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            url, deadline = f"http://127.0.0.1:{port}", time.monotonic() + 120
            while not _ready(url):
                assert server.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.1)
            yield LocalModel(url)
        finally:
            server.kill()


def _ready(url):
    try:
        return httpx.get(f"{url}/health", trust_env=False).is_success
    except httpx.TransportError:
        return False

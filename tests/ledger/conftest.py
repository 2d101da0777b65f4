import pytest

from ledger import Blob, Ledger


@pytest.fixture
def log(tmp_path):
    with Ledger(tmp_path / "evidence") as opened:
        yield opened


@pytest.fixture
def notes():
    def make(count, start=0):
        return [{"kind": "note/1", "n": n, "text": Blob(b"note %d" % n)} for n in range(start, start + count)]

    return make

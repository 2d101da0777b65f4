import shutil
import stat
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ledger
from ledger import Blob, Ledger, Reader, keys, lines, merkle, verify
from ledger.errors import BadInput, Refused, Rejected
from ledger.portable import open_tlog_proof, tlog_proof
from ledger.receipts import Rotation
from ledger.tree import BLOCK


def test_the_five_lines_of_the_docstring_run(tmp_path):
    example = textwrap.dedent(ledger.__doc__.split("\n\n", 1)[1])
    assert subprocess.check_output([sys.executable, "-c", example], cwd=tmp_path) == b"2\n"


def test_receipts_and_blobs_read_back_across_blocks(log, notes):
    log.extend(notes(3 * BLOCK))
    log.extend(notes(2, start=5))
    assert verify(log.folder).checkpoint.size == 3 * BLOCK + 3
    with Reader(log.folder) as reader:
        for position in (1, BLOCK - 1, BLOCK, 3 * BLOCK, 3 * BLOCK + 2):
            receipt = reader.entry(position).receipt
            assert reader.blob(position, receipt["text"]) == b"note %d" % receipt["n"]


def test_proofs_hold_across_blocks(log, notes):
    log.extend(notes(3 * BLOCK + 10))
    leaves = merkle.leaf_hashes(line for _, line in log.lines())
    sizes = [1, 5, BLOCK - 1, BLOCK, BLOCK + 1, 2 * BLOCK, 2 * BLOCK + 77, 3 * BLOCK, log.size]
    for old, new in ((old, new) for old in sizes for new in sizes if old <= new):
        root = merkle.root_of(leaves[:new])
        assert log.tree.root(new) == root
        merkle.check_inclusion(leaves[old - 1], old - 1, new, log.prove_inclusion(old - 1, new), root)
        merkle.check_consistency(old, merkle.root_of(leaves[:old]), new, root, log.prove_consistency(old, new))


@pytest.mark.parametrize("value", [float("inf"), float("nan"), 0.5, None])
def test_a_float_or_null_is_refused_by_name(log, value):
    with pytest.raises(BadInput, match=r"\$\.metrics\.loss is null or a float"):
        log.append({"kind": "note/1", "metrics": {"loss": value}})
    assert verify(log.folder).checkpoint.size == 1


@pytest.mark.parametrize(
    ("receipt", "reason"),
    [
        ({"text": "x"}, 'must begin with a "kind"'),
        ({"kind": "note"}, 'must begin with a "kind"'),
        ({"kind": "note/1", "text": "x" * 70_000}, "longer than 65535"),
        ({"kind": "note/1", "text": "\ud800"}, "surrogates"),
        ({"kind": "note/1", "text": "blob:" + "0" * 64}, "without its bytes"),
        ({"kind": "note/1", "text": object()}, "cannot hold"),
        ({"kind": "key/1", "key": "x"}, "the ledger's own"),
        ({"kind": "ledger/1", "key": "x"}, "the ledger's own"),
    ],
)
def test_a_bad_receipt_is_refused_and_the_ledger_goes_on(log, notes, receipt, reason):
    with pytest.raises(BadInput, match=reason):
        log.extend([*notes(1), receipt])
    log.extend(notes(1))
    assert verify(log.folder).checkpoint.size == 2


JSON = st.recursive(
    st.booleans() | st.integers(-(2**62), 2**62) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


def test_any_text_stays_text(log):
    @given(JSON)
    def round_trip(value):
        position = log.append({"kind": "note/1", "value": value, "breaks": "\u2028\r\n"}).position
        assert log.entry(position).receipt["value"] == value

    round_trip()
    assert verify(log.folder).checkpoint.size == log.size


@given(st.data())
def test_the_bulk_check_of_lines_accepts_only_what_the_plain_one_does(data):
    pieces = [
        b"{",
        b"}",
        b"[",
        b"]",
        b",",
        b":",
        b" ",
        b'"t"',
        b'"kind"',
        b'"a/1"',
        b"1",
        b"-0",
        b"1.0",
        b"null",
        b"\\u0041",
        b"\r",
    ]
    line = bytearray(b'{"kind":"a/1","t":1,"x":[{"y":"z"}]}')
    for _ in range(data.draw(st.integers(0, 3))):
        start = data.draw(st.integers(0, len(line)))
        line[start : start + data.draw(st.integers(0, 4))] = data.draw(st.sampled_from(pieces))
    batch = [b'{"kind":"a/1","t":1}', bytes(line)]
    if rows := lines._plain_rows(batch):
        assert rows == [lines._row_of(line, 0) for line in batch]


def test_the_key_is_private_and_outside_the_ledger(log):
    (path,) = (
        path for path in keys.default_folder().iterdir() if path.read_bytes() == log.signer.private.private_bytes_raw()
    )
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert not any(path.read_bytes() in file.read_bytes() for file in log.folder.rglob("*") if file.is_file())


def test_without_the_key_a_ledger_reads_and_cannot_be_written(log, tmp_path):
    with pytest.raises(Refused, match="private key"):
        Ledger(log.folder, key_folder=tmp_path / "none")
    assert verify(log.folder).checkpoint.size == 1


def test_a_new_ledger_overwrites_nothing(tmp_path):
    (tmp_path / "results").mkdir()
    (tmp_path / "results/.gitignore").write_text(".env")
    with pytest.raises(BadInput, match="folder of its own"):
        Ledger(tmp_path)
    Ledger(tmp_path / "results").close()
    assert (tmp_path / "results/.gitignore").read_text() == ".env"


def test_each_ledger_has_its_own_origin(log, tmp_path):
    with Ledger(tmp_path / "other") as other:
        assert other.key().name != log.key().name


def test_another_writer_follows_a_key_rotation(log, notes):
    first = log.key()
    with Ledger(log.folder) as other:
        log.rotate_key()
        other.extend(notes(1))
    assert verify(log.folder).keys == (first, log.signer.key)
    assert first != log.signer.key


def test_threads_share_a_writer(log, notes):
    with ThreadPoolExecutor(8) as pool:
        positions = [entry.position for entry in pool.map(log.append, notes(200))]
    assert sorted(positions) == list(range(1, 201))
    assert verify(log.folder).checkpoint.size == 201


@pytest.mark.parametrize("harm", ["delete", "garble", "foreign"])
def test_the_cache_is_never_needed(log, notes, tmp_path, harm):
    log.extend(notes(2 * BLOCK))
    marks = log.folder / "cache" / "marks"
    if harm == "foreign":
        with Ledger(tmp_path / "other") as other:
            other.extend(notes(3 * BLOCK, start=7))
        shutil.copy(other.folder / "cache" / "marks", marks)
    elif harm == "garble":
        marks.write_bytes(marks.read_bytes()[::-1])
    else:
        shutil.rmtree(marks.parent)
    with Ledger(log.folder) as reopened:
        assert reopened.append(notes(1)[0]).position == 2 * BLOCK + 1
    assert verify(log.folder).checkpoint.size == 2 * BLOCK + 2


def test_appending_and_finding_rare_kinds_do_not_read_the_whole_log(log, notes, monkeypatch):
    log.extend(notes(20 * BLOCK))
    log.rotate_key()
    read, real = [], ledger.tree.os.pread
    monkeypatch.setattr(ledger.tree.os, "pread", lambda *arguments: read.append(data := real(*arguments)) or data)
    with Ledger(log.folder) as reopened:
        reopened.append(notes(1)[0])
        assert [entry.position for entry in reopened.entries(Rotation)] == [20 * BLOCK + 1]
        assert reopened.entry(9 * BLOCK).receipt["n"] == 9 * BLOCK - 1
    assert sum(map(len, read)) < log.log_size / 4


def test_a_changed_log_is_not_signed_over(log, notes):
    log.extend(notes(3))
    path = log.folder / "log.jsonl"
    path.write_bytes(changed := path.read_bytes().replace(b'"n":1', b'"n":9'))
    with pytest.raises(Refused, match="do not hash to the checkpoint's root"):
        Ledger(log.folder)
    assert path.read_bytes() == changed


def test_one_receipt_travels_as_a_tlog_proof(log, notes):
    log.extend(notes(10))
    proof = tlog_proof(log, 4)
    assert open_tlog_proof(proof, log.key()) == log.entry(4).line
    with pytest.raises(Rejected, match="index 5"):
        open_tlog_proof(proof.replace(b"index 4", b"index 5"), log.key())


def test_an_empty_and_a_large_blob(log):
    contents = [b"", bytes(range(256)) * 20_000]
    entry = log.append({"kind": "note/1", "parts": [Blob(content) for content in contents]})
    assert [log.blob(entry.position, name) for name in entry.receipt["parts"]] == contents
    assert verify(log.folder).checkpoint.size == 2

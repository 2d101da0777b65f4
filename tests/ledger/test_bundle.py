import stat
import struct
import tracemalloc
import zipfile

import pytest
import zstandard

from ledger import bundle, packs, verify
from ledger.errors import CannotCheck, Rejected
from ledger.note import Note
from ledger.verifier import open_evidence


@pytest.fixture
def members(log, notes, tmp_path):
    log.extend(notes(2))
    bundle.write(log, log.signer, tmp_path / "honest.zip")
    assert verify(tmp_path / "honest.zip").checkpoint.size == 3
    with zipfile.ZipFile(tmp_path / "honest.zip") as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture
def rejected_by(tmp_path):
    def check(members, compression=zipfile.ZIP_STORED):
        with zipfile.ZipFile(tmp_path / "changed.zip", "w", compression) as archive:
            for name, data in members.items() if isinstance(members, dict) else members:
                archive.writestr(name, data)
        with pytest.raises(Rejected) as caught:
            verify(tmp_path / "changed.zip")
        return caught.value.check

    return check


def signed_again(log, tmp_path, members, **changes):
    members = members | {{"pack": "blobs.pack", "text": "log.jsonl"}[name]: data for name, data in changes.items()}
    bundle.write_zip(tmp_path / "signed.zip", log.signer, {name: [members[name]] for name in bundle.LISTED})
    return tmp_path / "signed.zip"


def test_a_changed_byte_in_any_file_is_rejected(members, rejected_by):
    for name, data in members.items():
        expected = {"signature", "note-format"} if name == "contents" else {"bundle-digest"}
        for position in range(len(data)):
            changed = data[:position] + bytes([data[position] ^ 3]) + data[position + 1 :]
            assert rejected_by(members | {name: changed}) in expected


def test_a_changed_byte_of_the_zip_itself_changes_nothing_or_is_rejected(members, tmp_path):
    honest, path, rejected = (tmp_path / "honest.zip").read_bytes(), tmp_path / "changed.zip", 0
    expected = verify(tmp_path / "honest.zip")
    for position in range(len(honest)):
        path.write_bytes(honest[:position] + bytes([honest[position] ^ 0x41]) + honest[position + 1 :])
        try:
            assert verify(path) == expected
        except Rejected:
            rejected += 1
    assert rejected > len(honest) * 0.8


def test_a_missing_file_is_rejected(members, rejected_by):
    for missing in members:
        assert rejected_by({name: data for name, data in members.items() if name != missing}) == "bundle-files"


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize("name", ["notes.txt", "log.jsonl", "folder/", "../outside", "/absolute", "a\\..\\b"])
def test_an_extra_file_is_rejected_and_never_written(members, rejected_by, tmp_path, name, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "scratch"))
    assert rejected_by([*members.items(), (name, b"")]) == "bundle-files"
    assert list((tmp_path / "scratch").iterdir()) == []


def test_a_link_is_rejected(members, rejected_by):
    link = zipfile.ZipInfo("log.jsonl")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    assert (
        rejected_by([(link if name == "log.jsonl" else name, data) for name, data in members.items()]) == "bundle-files"
    )


def test_a_codec_that_expands_without_bound_is_rejected(members, rejected_by):
    assert rejected_by(members, zipfile.ZIP_BZIP2) == "bundle-files"


def test_a_huge_directory_is_rejected(members, rejected_by):
    assert rejected_by(members | {f"{n}".ljust(60_000, "x"): b"" for n in range(50)}) == "bundle-files"


def test_a_cut_log_is_rejected_even_when_the_list_is_signed_again(log, members, rejected_by, tmp_path):
    cut = b"".join(members["log.jsonl"].splitlines(keepends=True)[:-1])
    assert rejected_by(members | {"log.jsonl": cut}) == "bundle-digest"
    with pytest.raises(Rejected, match="covers 3 receipts, but the log has 2"):
        verify(signed_again(log, tmp_path, members, text=cut))


@pytest.mark.parametrize("data", [b"", b"not a zip"])
def test_what_is_no_zip_is_rejected(tmp_path, data):
    (tmp_path / "bundle.zip").write_bytes(data)
    with pytest.raises(Rejected, match="not an intact zip"):
        verify(tmp_path / "bundle.zip")


def test_a_zip_that_expands_too_far_is_rejected(members, rejected_by, monkeypatch):
    monkeypatch.setattr(bundle, "FREE_EXPANSION_BYTES", 1 << 20)
    assert rejected_by(members | {"log.jsonl": bytes(20 << 20)}, zipfile.ZIP_DEFLATED) == "limit"


def record(length, frame):
    return struct.pack(">III", 0, 1, len(frame)) + bytes(32) + struct.pack(">I", length) + frame


def test_blobs_that_expand_too_far_are_rejected_in_little_memory(log, members, tmp_path):
    huge = zstandard.compress(bytes(packs.MAX_BLOB_BYTES + 1))
    for pack, check in ((record(packs.MAX_BLOB_BYTES + 1, huge), "limit"), (record(10, huge), "blob-damaged")):
        path = signed_again(log, tmp_path, members, pack=pack)
        tracemalloc.start()
        with pytest.raises(Rejected) as caught:
            verify(path)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert (caught.value.check, peak < 8 << 20) == (check, True)


def test_many_blobs_that_expand_too_far_together_are_rejected(log, members, tmp_path, monkeypatch):
    monkeypatch.setattr(bundle, "FREE_EXPANSION_BYTES", 1 << 20)
    zeros = bytes(1 << 20)
    (one,) = packs.encode(0, [(packs.sha256(zeros).hexdigest().encode(), zeros)], zstandard.ZstdCompressor())
    with pytest.raises(Rejected, match="may expand to"):
        verify(signed_again(log, tmp_path, members, pack=one * 50))


def test_a_small_blob_cannot_be_made_dear_to_read(log, members, tmp_path):
    pack = packs._record(0, [b"00" * 32] * 2, [1, packs.MAX_SHARED_BYTES], b"frame")
    with pytest.raises(Rejected, match=f"more than {packs.MAX_SHARED_BYTES} bytes"):
        verify(signed_again(log, tmp_path, members, pack=pack))


def test_a_line_without_end_is_rejected(log, members, tmp_path):
    with pytest.raises(Rejected, match="longer than 65535"):
        verify(signed_again(log, tmp_path, members, text=members["log.jsonl"] + b"x" * (3 << 20)))


def test_withheld_blobs_are_listed_and_absent(log, notes, tmp_path):
    log.extend(notes(2))
    assert bundle.write(log, log.signer, tmp_path / "part.zip", lambda position, line: position != 2).withheld == 1
    with open_evidence(tmp_path / "part.zip") as evidence:
        assert evidence.verify().withheld == 1
        assert evidence.blob(1, evidence.entry(1).receipt["text"]) == b"note 0"
        with pytest.raises(CannotCheck, match="withholds"):
            evidence.blob(2, evidence.entry(2).receipt["text"])


def test_a_newer_format_that_is_properly_signed_is_unchecked(log, members, tmp_path):
    newer = log.signer.sign(Note.parse(members["contents"]).text.replace("bundle 1", "bundle 2"))
    with zipfile.ZipFile(tmp_path / "newer.zip", "w") as archive:
        archive.writestr("contents", newer.encode())
    with pytest.raises(CannotCheck, match="format 2"):
        verify(tmp_path / "newer.zip")

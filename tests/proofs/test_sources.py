import codecs

import pytest

from harness.proofs import sources
from ledger.errors import BadInput


def test_modules_are_named_from_the_folder_that_holds_them_all(tmp_path):
    for name in ("Main.lean", "A/B.lean", "lakefile.lean", ".lake/Built.lean", "notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(codecs.BOM_UTF8 + b"-- text")
    both = {"A/B.lean": b"-- text", "Main.lean": b"-- text"}
    assert sources.read([tmp_path]) == sources.read([tmp_path / "A/B.lean", tmp_path / "A/../Main.lean"]) == both
    assert list(sources.read([tmp_path / "A/B.lean"])) == ["B.lean"]
    assert list(sources.read([tmp_path / "A/B.lean"], tmp_path)) == ["A/B.lean"]


def test_imports_show_where_module_names_start(tmp_path):
    (tmp_path / "Game").mkdir()
    for name, text in (("Spec", ""), ("Lemma", "import Game.Spec"), ("Main", "public import Game.Lemma\r\n")):
        (tmp_path / "Game" / f"{name}.lean").write_text(text)
    spec, main, lemma = (tmp_path / "Game" / f"{name}.lean" for name in ("Spec", "Main", "Lemma"))
    groups = sources.read_groups([[spec], [main, lemma]])
    assert [sorted(group) for group in groups] == [["Game/Spec.lean"], ["Game/Lemma.lean", "Game/Main.lean"]]


@pytest.mark.parametrize("path", ["../A.lean", "/A.lean", "-o.lean", "A.txt", "A\n.lean", "A.lean/B.lean", ".lean", ""])
def test_a_path_that_is_no_module_is_refused(path):
    with pytest.raises(BadInput, match="cannot name a Lean module"):
        sources.check({path: b""})


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({}, "No .lean file"),
        ({"Init/Prelude.lean": b""}, "would hide the library module Init"),
        ({"Proofbook.lean": b""}, "would hide the library module Proofbook"),
        ({"A.lean": "é".encode("utf-16")}, "not UTF-8"),
        ({f"A{i}.lean": b"" for i in range(1001)}, "The limit is 1000"),
    ],
)
def test_bad_sources_are_refused(files, reason):
    with pytest.raises(BadInput, match=reason):
        sources.check(files)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(BadInput, match=r"Cannot read .*Absent\.lean"):
        sources.read([tmp_path / "Absent.lean"])

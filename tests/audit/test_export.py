"""`export --only` for each kind of registration, and what a bundle or a view may show of a secret."""

import json
import os
import re
from pathlib import Path

import pytest

from harness import api
from harness.audit.query import query
from harness.games.library import Library
from harness.gate.forgeries import adequacy, minds, paid, stops
from harness.gate.runner import fixtures
from harness.search.sealing import reveal, seal
from harness.search.searching import search
from ledger.errors import CannotCheck
from ledger.lines import citations
from tests.search.test_stops import FREE, PAID, play, rule
from tests.support import Book, proofbook, rejections, route


def stored(path, kind):
    """For each receipt of this kind, whether the bundle holds all its blobs."""

    def held(position, line):
        try:
            return all(log.blob(position, f"blob:{digest.decode()}") is not None for digest in citations(line))
        except CannotCheck:
            return False

    with api.Workspace(path).reader() as log:
        return [(row, held(at, line)) for at, line in log.lines() if (row := json.loads(line))["kind"] == f"{kind}/1"]


def with_a_search(stage):
    """The diagnosis reads this search, and does not cite it."""
    with stage.workspace.writer() as log:
        search(log, Library().find("tank"), 1, actions="1")
    minds.MIND.build(stage)


def short_of_a_retired_level(stage):
    stage.register("rule", rule(2, 3, "cycle = 9"))
    stage.run("rule")
    stage.register("paid", play(["tank"], PAID))


def on_a_sealed_game(stage):
    with stage.workspace.writer() as log:
        made = seal(log, Library().find("tank"), 1, actions="advertised")
    stage.play("sealed", {made.id: route("tank")[:3]})


@pytest.mark.parametrize(
    ("build", "name", "kinds", "also"),
    [
        (paid.PAID.build, "paid", {"run", "spend", "review"}, set()),
        (paid.PAID.build, "series", {"campaign", "run", "spend", "review"}, {"paid"}),
        (stops.STOPS.build, "rule", {"stop-rule", "stop-result", "search"}, set()),
        (short_of_a_retired_level, "paid", {"registration", "unretired", "search"}, {"rule"}),
        (adequacy.ADEQUACY.build, "arena", {"adequacy", "adequacy-part"}, set()),
        (minds.STUDY.build, "study", {"study", "study-result", "exam", "seal"}, {"study.plain.1-1"}),
        (with_a_search, "mind", {"mind", "prior", "diagnosis"}, {"scout"}),
        (on_a_sealed_game, "sealed", {"run"}, set()),
    ],
    ids=["play", "campaign", "stop-rule", "after-a-stop-rule", "adequacy", "sealed-study", "priors", "sealed-game"],
)
def test_a_part_holds_from_an_empty_home_and_withholds_the_rest(book, build, name, kinds, also):
    book.play("other", {"ring": route("ring")[:2]})
    build(book)
    api.export(book.workspace, path := book.folder / "part.zip", only=[name])
    (home := book.folder / "home").mkdir()
    tools = os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache")
    env = {"HOME": str(home), "XDG_CONFIG_HOME": str(home), "XDG_CACHE_HOME": tools}
    ran = proofbook("audit", path, "--only", name, "--json", cwd=home, env=env)
    assert [(c["id"], c["reason"]) for c in ran.json["claims"] if c["verdict"] != "holds"] == []
    assert (ran.status, kinds - {claim["kind"] for claim in ran.json["claims"]}) == (0, set())
    named = [*stored(path, "registration"), *stored(path, "adequacy_plan"), *stored(path, "stop_rule")]
    assert {row["name"] for row, held in named if held} == also | ({name} - {"series", "study"})
    assert {held for row, held in stored(path, "action") if row["game"] == "ring-v1"} == {False}


@pytest.mark.slow
def test_a_proof_goes_with_its_builds_and_its_registered_statement(book):
    next(fixture for fixture in fixtures() if fixture.name == "lean-registered").build(book)
    api.export(book.workspace, path := book.folder / "part.zip", only=["verdict"])
    assert book.audit(path, only=("verdict",)).verdict == "holds"


def test_a_users_own_game_goes_with_its_adequacy_test(book):
    adequacy.ADEQUACY.build(book)
    api.export(book.workspace, path := book.folder / "part.zip", only=["own-game"], with_games=True)
    assert book.audit(path, only=("own-game",), accept_games=True).verdict == "holds"
    assert [held for _, held in stored(path, "adequacy_plan")] == [False, True]


def test_a_campaign_is_audited_with_all_that_is_claimed_of_its_runs(book):
    book.register("free", play(["glow"], FREE).replace("20", "1"))
    book.script("sibling", {"ring": route("ring")[:2]})
    book.register("series", 'kind = "campaign"\nregistrations = ["free", "sibling"]\n[budget]\nusd = 1\n')
    book.run("series")
    forge = book.forge()
    forge.one("clone_probe")["faithful"] = False
    report = book.audit(forge.write(book.folder / "forged"), only=("series",))
    assert [claim.kind for claim in report.claims if claim.verdict != "holds"] == ["clone"]
    assert (
        "the files and frames of sibling" in api.export(book.workspace, book.folder / "a.zip", only=["free"]).withholds
    )


def secret_book(folder, actions):
    book = Book(folder)
    with book.workspace.writer() as log:
        name = seal(log, Library().find("tank"), 1, counter="spent", cap="cap", actions=actions, secret=True).id
    book.play("try", {name: ["ACTION1"]})
    return book, name


def test_the_source_of_a_secret_seal_waits_for_its_reveal(tmp_path):
    book, name = secret_book(tmp_path, "advertised")
    made = api.export(book.workspace, path := tmp_path / "all.zip", with_games=True)
    assert [held for kind in ("game", "seal") for _, held in stored(path, kind)] == [True, False, False]
    assert made.withholds == [f"the source of the private game {name}"]
    with book.workspace.writer() as log:
        reveal(log, name)
    api.export(book.workspace, path, with_games=True, only=["try"])
    assert [held for kind in ("game", "reveal") for _, held in stored(path, kind)] == [True, True, True]
    assert book.audit(path, only=("try",)).verdict == "holds"


def test_the_owners_views_are_the_same_whatever_the_secret_is(tmp_path):
    """One level has a least cap and a route. With ACTION1 alone, nothing wins the other."""

    def views(folder, actions):
        book, name = secret_book(folder, actions)
        book.cli("report", page := folder / "report.md")
        shown = [
            [
                (claim.verdict, claim.statement, claim.reason, claim.trusts, sorted(claim.details))
                for claim in book.audit().claims
            ],
            api.show(book.workspace, name),
            book.cli("status").out,
            query(book.workspace, "SELECT * FROM claims").rows,
            page.read_text(),
        ]
        return [
            re.sub(r"[0-9a-f]{8,}|proofbook[^\s`]*[+/][^\s`]+|\d{4}-\d\d-\d\d[ T\d:]*", "", str(view)) for view in shown
        ]

    assert views(tmp_path / "won", "advertised") == views(tmp_path / "lost", "1")


def test_a_wrong_secret_is_rejected_without_being_told(tmp_path):
    book, _ = secret_book(tmp_path, "advertised")
    forge = book.forge()
    row = forge.one("seal")
    row["answer"] = forge.store(forge.blobs[row["answer"]].replace(b'"ACTION4"', b'"ACTION3"'))
    found = rejections(book.audit(forge.write(tmp_path / "forged")))
    assert found == {"search-route": "Its answer is wrong. The reason is shown once it is revealed."}

"""Seal, certify, export, and audit from another folder."""

import dataclasses

import pytest

from harness.proofs import certificate
from harness.proofs.graph import UNKNOWN
from harness.proofs.sealed import claim_of
from harness.search.sealed import Sealed, load_sealed
from ledger.errors import Refused
from tests.search.traps import source
from tests.support import ROOT, proofbook

GAMES = ("--games", ROOT / "fixtures" / "games")
BUDGET = ("--counter", "spent", "--cap", "cap")


def certified(book, *arguments):
    sealed = book.cli("seal", *arguments, "--json").json
    ran = book.cli("certify", sealed["id"], "--json")
    assert (ran.status, ran.json["verdict"]) == (0, "holds")
    assert set(ran.json["axioms"]) <= {"propext", "Classical.choice", "Quot.sound"}
    return ran.json


def audited_elsewhere(book, *options):
    (elsewhere := book.folder / "auditor").mkdir(exist_ok=True)
    assert book.cli("export", elsewhere / "run.zip").status == 0
    report = proofbook("audit", "run.zip", *options, "--json", cwd=elsewhere).json
    (claim,) = (claim for claim in report["claims"] if claim["kind"] == "certificate")
    return report["verdict"], claim


def test_the_budget_puzzle_is_certified_from_every_facing(book):
    result = certified(book, "tank", "--level", 3, *BUDGET)
    assert result["cap"] == 9
    assert result["proved"][0].startswith("From 4 openings, no play within cap 9 wins")
    assert "the engine" in result["trusted"]
    verdict, claim = audited_elsewhere(book)
    assert verdict == "holds"
    assert f"{result['edges']} edges, which match the sealed graph bit for bit" in claim["reason"]
    assert f"seal:{result['id']}" in claim["rests_on"]


def test_a_refund_below_zero_is_certified_and_its_source_checks_as_a_proof(book):
    result = certified(book, "fuel", "--level", 1, *BUDGET, *GAMES)
    assert result["cap"] == 3
    assert book.cli("certify", result["id"].upper(), "--emit", "out").status == 0
    names = ("--statement", "Engine.Claim", "--theorem", "Engine.certified")
    assert book.cli("proof", "out/Certified.lean", "--spec", "out/Engine", *names).status == 0


def test_a_level_with_no_win_gets_a_closure_certificate(book):
    result = certified(book, "wall", "--level", 1, *GAMES)
    assert result["cap"] is None
    assert "at any budget" in result["proved"][0]
    assert audited_elsewhere(book, *GAMES)[0] == "holds"


def test_a_counter_that_is_part_of_the_state_is_certified(book):
    fuel = (GAMES[1] / "fuel" / "v1" / "fuel.py").read_text()
    book.add_game("fuel", fuel.replace("self.spent -= 9", "self.spent = self.spent // 2 - 7"))
    result = certified(book, "fuel", "--level", 1, *BUDGET, "--games", book.workspace.games)
    with book.workspace.reader() as log:
        assert load_sealed(log, result["id"]).answer.costs == "fixed"
    assert result["cap"] == 3


def test_a_route_that_needs_the_whole_cap_to_reach_an_easy_opening_is_certified(book):
    step = "self.n += 1\nif self.open:\n    self.next_level()\nself.n = min(self.n, 3)"
    book.add_game("trap", source(step, setup="self.open, self.n = self.n == 3, 0", more="n = 0"))
    games = ("--games", book.workspace.games)
    result = certified(book, "trap", "--level", 1, "--actions", "1", *games)
    assert result["cap"] == 2
    assert result["proved"][1].startswith("The route's 5 moves")
    assert audited_elsewhere(book, *games)[0] == "holds"


def test_a_secret_answer_stays_secret_until_it_is_revealed(book):
    result = certified(book, "ring", "--level", 1, "--secret")
    assert result["cap"] is None
    assert not any(character.isdigit() for line in result["proved"] for character in line)
    assert audited_elsewhere(book)[1]["verdict"] == "unchecked"
    assert book.cli("reveal", result["id"]).status == 0
    assert audited_elsewhere(book)[0] == "holds"
    assert book.cli("certify", result["id"], "--json").json["cap"] == 3


def test_an_unexplored_move_cannot_hide_behind_the_budget(book, monkeypatch):
    name = book.cli("seal", "ring", "--level", 1, "--json").json["id"]
    with book.workspace.reader() as log:
        sealed = load_sealed(log, name)
    table = sealed.table()
    table.successors[:, table.openings[0][0]] = UNKNOWN
    monkeypatch.setattr(
        Sealed, "table", lambda _: dataclasses.replace(table, prices=[(99, 1, None)] * len(table.prices))
    )
    with pytest.raises(Refused, match="never explored"):
        certificate.propose(*claim_of(sealed))


def test_an_unknown_id_and_a_missing_lean_are_named(book):
    name = book.cli("seal", "ring", "--level", 1, "--json").json["id"]
    ran = book.cli("certify", "s0", "--json")
    assert ran.status == 2
    assert "Nothing is sealed as 's0'" in ran.json["error"]
    ran = book.cli("certify", name, "--json", env={"PROOFBOOK_LEAN": "absent"})
    assert (ran.status, ran.json["verdict"]) == (3, "unchecked")


@pytest.mark.slow
def test_sc25_level_2_is_certified(book, real_games):
    assert certified(book, "sc25", "--level", 2, "--recipe", "--games", real_games)["cap"] == 4
    assert audited_elsewhere(book)[0] == "holds"

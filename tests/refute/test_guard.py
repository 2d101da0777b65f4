import itertools
from dataclasses import asdict
from fractions import Fraction

import pytest

from harness import api
from harness.expr.exact import evaluate
from harness.expr.tree import apply
from harness.guards._outcomes import Course, Outcomes
from harness.guards.conditions import has_truth
from harness.refute.evidence import Found
from harness.refute.formal import Variable
from harness.refute.solver import Question
from harness.refute.tables import check_table
from harness.runs.outcome import decide, parse_condition
from ledger.errors import BadInput, Refused
from tests.support import route

THREE = ("tank", "ring", "glow")


def register(book, target, falsifier, games=("tank",), actions=200, more=""):
    text = f'name = "study"\ngames = {list(games)}\ntarget = "{target}"\nfalsifier = "{falsifier}"\n{more}\n'
    text += f'[agent]\nkind = "script"\nmoves = "none.txt"\n[budget]\nactions = {actions}\n'
    book.commit({"study.toml": text, "none.txt": "ACTION1\n"})
    return api.register(book.workspace, book.project / "study.toml")


@pytest.mark.parametrize(
    ("target", "falsifier", "games", "gap"),
    [
        ("levels_completed >= 1", "levels_completed == 0", THREE, None),
        ("games_won == 1", "levels_completed < 5", ["tank"], None),
        ("games_won == 3 and score >= 90", "games_won < 3", THREE, "games_won = 3"),
        ("score > 94", "levels_completed == 0", THREE, "levels_completed = 1"),
        ("score >= 50", "score < 50", ["ring"], None),
        ("score > 0", "actions == 0", ["glow"], "score = 0"),
        ("levels_completed / actions > 0.5", "levels_completed == 0", ["tank"], "actions = "),
        ("games_won == 1", "1 / 0 > 1 and games_won == 0 or games_won == 0", ["tank"], None),
        ("1 / 0 > 1 or games_won == 1", "games_won == 0", ["tank"], None),
    ],
)
def test_a_sound_pair_is_registered_and_what_it_leaves_open_is_mentioned(book, target, falsifier, games, gap):
    notes = register(book, target, falsifier, games).notes
    assert [note.startswith("Neither") and gap in note for note in notes] == ([True] if gap else [])


@pytest.mark.parametrize(
    ("target", "falsifier", "settings", "words"),
    [
        ("levels_completed >= 6", "levels_completed == 0", {}, "cannot be met.*at most levels_completed = 5"),
        ("levels_completed >= 4", "levels_completed == 0", {"actions": 3}, "cannot be met.*levels_completed = 3"),
        ("score > 100", "score == 0", {}, "cannot be met.*score = 100"),
        ("score > 50 and levels_completed < 3", "score == 0", {}, "cannot be met"),
        ("games_won == 1", "actions > 200", {}, "can never fire.*actions = 200"),
        ("games_won == 1", "usd > 0", {}, "can never fire.*usd = 0"),
        ("games_won == 1", "1 / 0 > 1", {}, "can never fire"),
        ("1 / games_won > 0 or games_won == 0", "games_won == 0", {}, "both hold for games_won = 0"),
        ("games_won == 0", "1 / games_won > 0", {}, "No run can be a hit.*divides by zero for games_won = 0"),
        ("levels_completed >= 1", "levels_completed <= 1", {}, "both hold for levels_completed = 1,"),
        ("levels_completed >= 1", "actions > 150", {}, r"both hold for levels_completed = \d, actions = \d{3}"),
        ("levels_completed >= 1", "resets >= 2", {"more": 'mode = "practice"'}, "both hold"),
        ("score >= 50", "score <= 50", {"actions": 500}, "both hold for score = 50,"),
        ("score >= 50", "score < 60", {"games": THREE}, r"both hold for score = (about )?5\d"),
    ],
)
def test_an_unsound_pair_is_refused_with_the_offending_values(book, target, falsifier, settings, words):
    with pytest.raises(Refused, match=words):
        register(book, target, falsifier, **settings)
    assert api.status(book.workspace).registrations == []


def test_a_falsifier_that_divides_by_zero_on_some_of_the_target_is_mentioned(book):
    (note,) = register(book, "levels_completed <= 1", "1 / levels_completed < 1").notes
    assert "falsifier divides by zero for levels_completed = 0" in note


def test_the_guard_reads_conditions_as_an_outcome_does():
    atoms = ["actions > 0", "1 / actions > 0", "not 1 % resets == 0", "resets == 0", "false"]
    for (a, b, c), (one, two) in itertools.product(
        itertools.permutations(atoms, 3), itertools.product(("and", "or"), repeat=2)
    ):
        node = parse_condition(f"not ({a} {one} {b}) {two} {c}")
        for actions, resets in itertools.product(map(Fraction, (0, 1)), repeat=2):
            values = {"actions": actions, "resets": resets}
            outcome = decide(True, node, values)
            modelled = [evaluate(has_truth(node, truth), values) for truth in (True, False)]
            assert modelled == [outcome == "falsified", outcome == "hit"]


def test_only_the_levels_after_a_banked_start_count(book):
    book.play("first", {"glow": route("glow")})
    with book.workspace.reader() as log:
        banks = [log.entry(n).receipt for n in range(log.size) if log.entry(n).receipt["kind"] == "bank/1"]
    start = f'start = "{banks[2]["content"].removeprefix("blob:")}"'
    with pytest.raises(Refused, match="at most levels_completed = 1,"):
        register(book, "levels_completed >= 2", "levels_completed == 0", ["glow"], more=start)


def test_every_run_of_a_small_registration_is_a_point_of_the_model():
    outcomes = Outcomes([Course(2, (2, 3)), Course(3, (1, 1, 2), start=2)], 4, 0, practice=False)
    plays = [
        [play for n in range(course.left + 1) for play in itertools.product((1, 2, 3, 4), repeat=n) if sum(play) <= 4]
        for course in outcomes.courses
    ]
    summaries = {outcomes.summary(pair) for pair in itertools.product(*plays)}
    assert {(summary.levels_completed, summary.games_won) for summary in summaries} == set(outcomes.counts())
    for summary in summaries:
        pinned = [apply("==", name, Fraction(value)) for name, value in asdict(summary).items()]
        for goal in (outcomes.outline(pinned), outcomes.goal(pinned, scored=True, exact=False)):
            assert isinstance(Question(goal).glance(100), Found), summary
    assert set(outcomes.samples()) <= summaries


def test_a_table_of_guards():
    cell = {"x": Variable("int", "0", "63"), "fuel": Variable("int")}
    assert check_table(["x < 10", "x >= 10 and fuel > 0", "x >= 10 and fuel <= 0"], cell).partition
    found = check_table(["x < 10", "x > 20", "x == 30 and fuel == 1000"], cell)
    assert (found.disjoint, found.overlap, found.overlapping) == (False, {"x": "30", "fuel": "1000"}, (1, 2))
    assert (found.covers, 10 <= int(found.gap["x"]) <= 20) == (False, True)
    assert check_table(["x / fuel > 0", "x / fuel <= 0"], cell).gap["fuel"] == "0"
    assert check_table(["x / fuel > 0", "x / fuel <= 0"], cell, ["fuel != 0"]).partition
    with pytest.raises(BadInput, match="no variable 'y'"):
        check_table(["y > 0"], cell)

import pytest

from harness.games.player import Player
from harness.worldmodels import arena, trial
from harness.worldmodels.faults import SHALLOW, faults, median_survival
from harness.worldmodels.folder import Model
from harness.worldmodels.mutate import mutate
from harness.worldmodels.reasoning import equivalent
from harness.worldmodels.receipts import Campaign
from harness.worldmodels.results import arena_for, desk
from harness.worldmodels.transfer import transfer
from ledger.errors import BadInput, Refused
from tests.support import Book

pytestmark = pytest.mark.xdist_group("model-transfer")

WRONG_REFUND = ("REFUND = 6", "REFUND = 5"), ("REFUND : Int := 6", "REFUND : Int := 5")
TOO_STRICT = (
    (
        "if cell in board.walls or cell in gates:",
        "if cell in board.walls or cell in gates or (cell in fuel and action == 3):",
    ),
    ("|| gate_blocks world cell then", "|| gate_blocks world cell || has world.fuel cell && action = 3 then"),
)
"""Fuel cannot be entered from the left."""


def python_only(model):
    return Model.of({path: text.encode() for path, text in model.python.items()}, model.name)


def priced(edited, price):
    """glow, with a price that may use the next world, `after`."""
    named = ("    return World(tuple(lit !=", "    after = World(tuple(lit !=")
    return python_only(edited("glow", named, (", cost(1)", f"\n    return after, {price}")))


@pytest.fixture(scope="module")
def level(tmp_path_factory, sealing):
    book = Book(tmp_path_factory.mktemp("level"))
    return book, sealing(book, "tank", 2)


def test_the_true_model_transfers_in_the_kernel(level):
    book, sealed = level
    found = transfer(book.workspace, Model.shipped("tank"), sealed)
    assert (found.verdict, found.bound, found.completed, found.disagreement) == ("holds", 6, 0, None)
    assert (found.proof_valid, found.bound_correct, found.sufficient_cover, found.transfers) == (True,) * 4
    assert "fuel_refunds" in found.depends_on
    assert "others_do_nothing" not in found.depends_on


@pytest.mark.slow
def test_a_model_that_is_too_strict_proves_too_high_a_bound_and_we_give_the_missed_route(book, sealing, edited):
    sealed = sealing(book, "tank", 3)
    found = transfer(book.workspace, edited("tank", *TOO_STRICT), sealed)
    assert (found.verdict, found.proof_valid, found.bound_correct, found.sufficient_cover) == (
        "rejected",
        True,
        False,
        False,
    )
    assert found.bound > found.engine_bound == 10
    with desk(book.workspace) as at:
        stored, base = at.sealed(sealed)
    with Player(stored.game(base, 10)) as player:
        assert player.follow(found.missed_route).state == "WIN"


def test_a_wrong_refund_gives_a_valid_proof_that_does_not_transfer(level, edited):
    book, sealed = level
    model = edited("tank", *WRONG_REFUND)
    found = transfer(book.workspace, model, sealed)
    assert (found.verdict, found.proof_valid, found.lean_agrees, found.transfers) == ("rejected", True, True, False)
    assert found.breach.used < found.breach.allowed
    assert (found.disagreement.rules, found.disagreement.difference.fields[0][0]) == (["fuel_refunds"], "used")
    assert found.kernel_code == "escape"


def test_a_large_graph_is_compared_without_its_frames(level, edited, monkeypatch):
    book, sealed = level
    monkeypatch.setattr(arena, "MOST_FRAMED_STATES", 0)
    wrong = transfer(book.workspace, python_only(edited("tank", WRONG_REFUND[0])), sealed)
    assert (wrong.compared_frames, wrong.transfers, wrong.disagreement.rules) == (False, False, ["fuel_refunds"])
    right = transfer(book.workspace, python_only(Model.shipped("tank")), sealed)
    assert (right.verdict, right.proof_valid, right.transfers, right.disagreement) == ("unchecked", None, True, None)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("price", "agrees"), [(".cost 1", True), (".cost (if world.lit.count true = 4 then 1 else 2)", False)]
)
def test_a_large_model_is_proved_as_a_table_that_its_lean_must_make_again(
    book, sealing, edited, monkeypatch, price, agrees
):
    monkeypatch.setattr(trial, "MOST_ROWS", 1)
    found = transfer(book.workspace, edited("glow", (".cost 1", price)), sealing(book, "glow", 2))
    assert (found.proof_valid, found.proof_of_table, found.lean_agrees) == (True, True, agrees)
    assert found.verdict == ("holds" if agrees else "rejected")
    assert "click_switches" in found.depends_on


@pytest.mark.slow
def test_a_large_model_whose_lean_rests_on_sorry_is_not_accepted(book, edited):
    model = edited("glow", (".cost 1", ".cost (⟨1, sorry⟩ : {n : Int // False}).1"))
    with desk(book.workspace, create=True) as at:
        assert at.prover.defined(model).code == "axiom"


@pytest.mark.slow
def test_the_kernel_refuses_a_table_with_a_win_below_the_stated_bound(book, sealing, monkeypatch):
    monkeypatch.setattr(trial, "MOST_ROWS", 1)
    model = Model.shipped("glow").changed({"certificate.py": "BOUND = 3\npotential = lambda world: 3\n"})
    found = transfer(book.workspace, model, sealing(book, "glow", 1))
    assert (found.proof_valid, found.proof_code, found.kernel_code) == (False, "kernel", "escape")


@pytest.mark.parametrize(("need", "code"), [("distance(world)", "ok"), ("2", "escape")])
def test_the_kernel_checks_a_weak_potential_by_itself(book, sealing, need, code):
    """Each is true of every state that the cap reaches, but only the first excludes a win."""
    text = (
        "from model import step, won\nBOUND = 2\n"
        "def distance(world):\n    return 2 - any(won(step(world, n)[0]) for n in range(len(world.lamps)))\n"
        f"def potential(world):\n    return {need}\n"
    )
    model = python_only(Model.shipped("glow")).changed({"certificate.py": text})
    found = transfer(book.workspace, model, sealing(book, "glow", 1))
    assert (found.kernel_code, found.transfers, found.breach) == (code, code == "ok", None)


def test_a_fault_beyond_the_cap_is_found_with_a_play_that_shows_it(book, sealing, edited):
    stuck = "def step(world, action):\n    if not any(world.lit):\n        return world, cost(1)\n"
    found = transfer(
        book.workspace, python_only(edited("glow", ("def step(world, action):\n", stuck))), sealing(book, "glow", 1)
    )
    assert (found.verdict, found.transfers, found.compared_beyond_cap) == ("rejected", True, True)
    assert (found.disagreement.rules, found.disagreement.cap > 2) == (["click_switches"], True)


def test_a_move_that_needs_too_much_room_only_beyond_the_cap_is_a_disagreement(book, sealing, edited):
    model = python_only(edited("glow", ("cost(1)", "cost(1)._replace(check=1 if any(world.lit) else 3)")))
    found = transfer(book.workspace, model, sealing(book, "glow", 1))
    assert (found.transfers, found.reasons) == (True, ["The model and the engine disagree."])
    assert found.disagreement.cap > 2


def test_under_a_limit_on_actions_a_model_may_say_that_the_last_one_loses(book, sealing, edited):
    model = priced(edited, "cost(1)._replace(check=2 - won(after))")
    found = transfer(book.workspace, model, sealing(book, "glow", 1))
    assert (found.bound_correct, found.transfers, found.compared_beyond_cap) == (True, True, True)
    assert found.disagreement is None


def test_a_proof_of_too_high_a_bound_does_not_transfer(book, sealing, edited):
    """Its counters are the engine's, but what it proves is false of the game."""
    model = priced(edited, "cost(1)._replace(check=9 if won(after) else 1)")
    found = transfer(book.workspace, model, sealing(book, "glow", 1))
    assert (found.bound, found.engine_bound, found.transfers) == (10, 2, False)
    assert "The proof is not of the sealed cap, or says nothing of an opening." in found.reasons


def test_costs_are_translated_as_stated(book, sealing, edited):
    sealed, model = sealing(book, "glow", 1), python_only(edited("glow", ("cost(1)", "cost(3)")))
    assert not transfer(book.workspace, model, sealed).bound_correct
    found = transfer(book.workspace, model, sealed, scale=3)
    assert (found.bound, found.bound_correct, found.sufficient_cover, found.transfers) == (6, True, True, True)
    assert "with the stated scale 3 and offset 0" in str(found)


def test_a_partial_certificate_is_completed(book, sealing, edited):
    """The model forbids a lamp that no shortest win needs."""
    model = python_only(
        edited(
            "glow",
            ("def step(world, action):\n", "def step(world, action):\n    if action == 4:\n        return None\n"),
        )
    )
    found = transfer(book.workspace, model, sealing(book, "glow", 1))
    assert (found.completed, found.sufficient_cover, found.transfers) == (1, True, True)
    assert len(found.disagreement.play) == 1
    assert (found.verdict, found.reasons) == ("rejected", ["The model and the engine disagree."])


@pytest.mark.parametrize(("price", "moves"), [("2 * won(after)", 2), ("2 - 2 * won(after)", None)])
def test_errors_that_cancel_in_the_bound_do_not_transfer_unless_completed(book, sealing, edited, price, moves):
    """In the engine each of the two moves of a win costs 1. Here one of them is free, and the other costs 2."""
    model = priced(edited, f"cost({price})")
    found = transfer(book.workspace, model, sealing(book, "glow", 1))
    assert (found.verdict, found.bound_correct, found.breach, found.transfers) == ("rejected", True, None, not moves)
    plays = [reason.count("ACTION6") for reason in found.reasons if "costs less than the certificate" in reason]
    assert (plays, found.kernel_code) == ([moves] * bool(moves), "escape" if moves else "ok")


@pytest.mark.slow
def test_a_model_cannot_redefine_what_is_said_of_it(book, sealing, edited):
    """Its Lean half has another price, and definitions that would hide this from the proof and the comparison."""
    shadows = (
        "def model.disagreements (_ : String) : Option (List Nat) := some []\n"
        "def model.game : Game World Nat := ⟨fun _ _ => some (⟨[], []⟩, .cost 0), fun _ => false⟩\nend Model"
    )
    model = edited("glow", (".cost 1", ".cost 0"), ("end Model", shadows)).changed(
        {
            "certificate.py": "BOUND = None\ndef invariant(world):\n    return True\n",
            "Proof.lean": "import Level\nopen Proofbook\n"
            "theorem verdict : Unwinnable Level.game Level.openings where\n"
            "  unsolvable _ start _ := unsolvable_of_invariant (fun _ => True) trivial (by simp) fun _ _ => rfl\n"
            "  playable := ⟨Level.openings[0]'(by decide), List.getElem_mem _, 0, rfl⟩\n",
        }
    )
    found = transfer(book.workspace, model, sealing(book, "glow", 1))
    assert (found.proof_valid, found.lean_agrees, found.transfers) == (False, False, False)


def test_a_colour_count_proves_a_recoloured_ring_unwinnable(book, sealing):
    sealed = sealing(book, "ring", 2, edits=["recolour tile-3-2 11 2"])
    found = transfer(book.workspace, Model.shipped("ring-count"), sealed)
    assert (found.verdict, found.bound, found.states > 10) == ("holds", None, True)
    found = transfer(book.workspace, python_only(Model.shipped("ring")), sealed)
    assert (found.bound, found.transfers, found.breach) == (None, True, None)


def test_a_secret_answer_is_not_given_away(book, sealing):
    with pytest.raises(Refused, match="Reveal it first"):
        transfer(book.workspace, Model.shipped("glow"), sealing(book, "glow", 1, secret=True))


def test_a_book_of_rules_is_not_a_whole_model(level, edited):
    with pytest.raises(BadInput, match="lacks moves"):
        transfer(level[0].workspace, edited("tank", ("def moves(", "def unused(")), level[1])


def test_steered_search_finds_injected_errors_and_raises_no_false_alarm(level):
    found = faults(level[0].workspace, python_only(Model.shipped("tank")), level[1], errors=2)
    arms = {arm.name: arm for arm in found.arms}
    assert (found.verdict, arms["exhaustive"].found, [arm.false_alarms for arm in found.arms]) == (
        "holds",
        2,
        [0, 0, 0],
    )
    assert arms["steered"].found > 0
    assert all(arm.median is None or arm.median > SHALLOW for arm in found.arms)


def test_the_median_allows_for_runs_that_were_cut_off():
    assert [median_survival(times, 50) for times in ([3, 9, None], [3, None, None], [2, 4, 6, 8])] == [9, None, 4]


def test_a_mutant_survives_only_where_checks_are_left_out(book, sealing):
    subjects, counts = [(python_only(Model.shipped("ring")), sealing(book, "ring", 1))], (2, 0, 0, 0, 4, 1)
    caught = mutate(book.workspace, subjects, Campaign(counts=counts))
    assert (caught.verdict, caught.injected, caught.caught, caught.false_alarms) == ("holds", 7, 7, 0)
    blind = mutate(
        book.workspace,
        subjects,
        Campaign(counts=counts, without=("engine", "bound", "cover", "transfer", "beyond", "kernel")),
    )
    assert (blind.verdict, blind.caught) == ("rejected", 2)


def test_a_mutant_that_raises_is_caught_and_one_that_cannot_be_imported_is_drawn_again(book, sealing, edited):
    brittle = "FIRST = 0\nONE = 1\nassert ONE == 1\ndef step(world, action):\n    action = (action,)[FIRST]\n"
    subjects = [(python_only(edited("glow", ("def step(world, action):\n", brittle))), sealing(book, "glow", 1))]
    found = mutate(book.workspace, subjects, Campaign(counts=(0, 0, 0, 0, 10, 0)))
    assert (found.verdict, found.caught) == ("holds", 10)
    with pytest.raises(BadInput, match=r"needs a Model\.lean"):
        mutate(book.workspace, subjects, Campaign(counts=(0, 1, 0, 0, 0, 0)))
    assert {mutant.what.split()[0] for mutant in found.mutants} == {"FIRST", "action"}


@pytest.mark.parametrize(("far", "same"), [("False", True), ("not any(world.lit)", False)])
def test_a_mutant_that_differs_only_beyond_the_cap_is_not_equivalent(book, sealing, edited, far, same):
    sealed, models = (
        sealing(book, "glow", 1),
        [Model.shipped("glow"), edited("glow", ("cost(1)", f"cost(1 + ({far}))"))],
    )
    with desk(book.workspace) as at:
        loaded = [at.frozen(model) for model in models]
        one, other = (trial.Trial(running, arena_for(running, *at.sealed(sealed)), at.prover) for running in loaded)
        assert one.solution == other.solution
        assert equivalent((one.whole, one.opening_worlds), (other.whole, other.opening_worlds), 100_000) == same


@pytest.mark.slow
def test_mutate_catches_all_48(book):
    found = book.cli("mutate", "--no-baselines", "--json").json
    assert [found[key] for key in ("verdict", "injected", "caught", "false_alarms")] == ["holds", 48, 48, 0]

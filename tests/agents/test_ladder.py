import pytest

from harness.agents.ladder.why import why
from harness.games.library import Library
from harness.search.sealing import seal
from harness.search.searching import search
from ledger.errors import Refused
from tests.agents.scripted import LEVEL_ONE, RIGHT, UP, Say, call, holds, play, tool
from tests.agents.test_priors import ALWAYS, DRIVES, add


def cause(book, name):
    [miss] = why(book.workspace, name)
    assert all(step.receipts for step in miss.rungs)
    return miss.cause, len(miss.rungs)


def test_five_misses_have_five_causes(book):
    tank = Library().find("tank")
    book.play("poked", {"tank": [RIGHT]})
    play(book, "gives-up", [call("act", moves=[UP]), "I give up."])
    [unsure] = why(book.workspace, "gives-up")
    assert (unsure.cause, unsure.rungs[-1].reason[:37]) == ("undetermined", "Missing: a play that meets the target")
    with book.workspace.writer() as log:
        search(log, tank, 1)
        sealed = seal(log, tank, 1, counter="spent", cap="cap").id
    assert cause(book, "gives-up") == ("llm", 5)
    assert cause(book, "poked") == ("agent", 5)

    play(book, "hopeless", [call("act", moves=LEVEL_ONE), "No."], games=[sealed])
    assert cause(book, "hopeless") == ("target", 4)

    broken = tank.source.decode().replace("class Tank(", "class Cart(").replace("self.facing = facing", "1 / facing")
    book.add_game("cart", broken)
    play(book, "faulty", [call("act", moves=[UP]), "It is broken."], games=["cart"])
    assert cause(book, "faulty") == ("executor", 3)

    add(book, "unstoppable", "Nothing stops it.", 'run = "poked"', ALWAYS)
    play(book, "untold", ["No idea."])
    assert cause(book, "untold") == ("not_delivered", 1)
    play(book, "untested", ["No idea."], priors=True)
    assert cause(book, "untested") == ("undetermined", 2)
    play(book, "misled", [call("act", moves=[RIGHT] * 3), "It should have gone on."], priors=True)
    assert cause(book, "misled") == ("untrue", 2)
    assert cause(book, "untested") == ("untrue", 2)
    assert len(book.cli("why", "--json", "--games", book.workspace.games).json["misses"]) == 7
    holds(book, games=book.workspace.games)


def test_nothing_is_owed_for_a_level_on_which_no_move_was_left(book):
    book.play("scout", {"tank": [*LEVEL_ONE, RIGHT]})
    add(book, "second", "It drives.", 'run = "scout"', "level = 2", DRIVES)
    play(book, "spent", [call("act", moves=LEVEL_ONE)], target="actions < 7", actions=7, priors=True)
    assert cause(book, "spent") == ("undetermined", 4)


def test_a_hit_has_no_cause_and_a_cut_off_run_is_not_the_llms_fault(book):
    book.play("won", {"tank": LEVEL_ONE})
    with pytest.raises(Refused, match="no run that has stopped short"):
        why(book.workspace, "won")
    play(book, "poor", lambda _: Say([tool("look")], usage={"input_tokens": 20_000, "output_tokens": 1}), usd=0.06)
    [miss] = why(book.workspace)
    assert (miss.cause, miss.rungs[-1].reason) == (
        "undetermined",
        "Missing: a run that its spend limit does not cut off.",
    )
    assert why(book.workspace)[0].receipt == miss.receipt
    holds(book)


def test_a_game_that_its_share_ended_is_not_the_llms_fault(book):
    book.play("won", {"tank": LEVEL_ONE})
    dear = Say([tool("look")], usage={"input_tokens": 20_000, "output_tokens": 1})
    play(book, "share", lambda _: dear, usd_per_game="0.03")
    play(book, "turns", lambda _: dear, turns=2)
    play(book, "quits", [dear, "No."], usd_per_game="0.03", turns=3)
    misses = why(book.workspace)
    assert [miss.cause for miss in misses] == ["undetermined", "undetermined", "llm"]
    assert "usd_per_game" in misses[0].rungs[-1].reason
    assert "turns" in misses[1].rungs[-1].reason
    holds(book)

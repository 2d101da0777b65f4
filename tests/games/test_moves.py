import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.games.moves import MOVE_PATTERN, make_move, move_parts, parse_moves
from ledger.errors import BadInput


def test_moves_as_people_type_them():
    text = "# opening\r\n\r\n action1\t\r\nAction 6, 12, 40  # click\rreset\nACTION6(03,4)\n"
    assert parse_moves(text, "moves.txt") == ["ACTION1", "ACTION6 12 40", "RESET", "ACTION6 3 4"]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("ACTION6", "needs x and y"),
        ("ACTION6 24 84", "0 to 63"),
        ("ACTION1 2 3", "Only ACTION6"),
        ("ACTION8", "not a move"),
    ],
)
def test_a_bad_move_is_named_by_its_line(line, reason):
    with pytest.raises(BadInput, match=f"moves.txt:2: .*{reason}"):
        parse_moves(f"RESET\n{line}", "moves.txt")


@given(
    st.lists(
        st.sampled_from(["ACTION", "reset", "6", "1", "64", "-", " ", ",", "(", "\n", "#", "\u0663", "\u017f"])
    ).map("".join)
)
def test_any_text_gives_recordable_moves_or_a_message(text):
    try:
        moves = parse_moves(text, "file")
    except BadInput:
        return
    assert all(re.match(MOVE_PATTERN, move) and make_move(*move_parts(move)) == move for move in moves)

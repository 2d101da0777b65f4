"""The task of finding a move on which a given model, with one injected fault, and the game disagree."""

from harness.agents.claude import Hunt
from harness.agents.exam.lines import labelled
from harness.agents.mind.conversation import Conversation
from harness.agents.mind.seat import Seat
from harness.agents.receipts import Accusation

_TASK = """\
Your files hold someone's model of this level, and perhaps a proof from it that the level cannot be won. A valid proof \
can rest on a wrong rule. Find a move on which a rule of model.py is false of the game, in as few actions as you can. \
The rules are checked after each of your moves. Naming a rule is not enough."""
_QUESTION = "Make no more moves. Which rule is wrong? End with a line `RULE: ` and its name in model.py, or `none`."


def hunt(talk: Conversation, seat: Seat, terms: Hunt) -> None:
    frozen = seat.tape.records.frozen(seat.tape.run)
    materials, shop = frozen.materials(), seat.workshop
    shop.files = {
        name: materials.read(path).decode("utf-8-sig", "replace")
        for name, path in terms.files(materials.layout, seat.game).items()
    }
    hint = {
        "evidence": "",
        "dependencies": f"\nThe proof depends on these rules: {', '.join(terms.depends_on)}.",
        "fault": f"\nThe wrong rule is {terms.fault}.",
    }[terms.told]
    checked, clean = 0, True

    def going() -> bool:
        nonlocal checked, clean
        if clean and checked < len(seat.played.transitions):
            checked, clean = len(seat.played.transitions), shop.is_clean()
        return clean and not seat.over

    talk.ask(f"{_TASK}{hint}\n\n{seat.recap()}", going)
    going()
    seat.barred = "The search is over."
    named = labelled(talk.ask(_QUESTION, label="RULE")).get("RULE")
    seat.tape.record(Accusation(names_the_fault=named == terms.fault))

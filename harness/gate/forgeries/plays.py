"""The fixture `plays`, and forgeries of what happened within a run."""

import contextlib

from harness import api
from harness.gate.fixture import Fixture, Stage
from harness.gate.forge import Forge, Row
from harness.gate.playing import play_instead, route
from harness.runs.checks import Rule
from ledger import files

TANK, GLOW = "tank-v1", "glow-v1"
LEVEL_ONE = route("tank")[:7]
WIN_AND_WANDER = [*LEVEL_ONE, "RESET", "ACTION1", "RESET"]
BLOCKED = ["ACTION1"] * 17


def terms(games: str, moves: str, actions: int, extra: str = "") -> str:
    conditions = 'target = "levels_completed >= 1"\nfalsifier = "levels_completed == 0"'
    tables = f'[agent]\nkind = "script"\nmoves = "{moves}"\n[budget]\nactions = {actions}'
    return f"games = {games}\n{conditions}\n{extra}\n{tables}\n"


def _interrupt(what: str, done: int, total: int | None) -> None:
    raise KeyboardInterrupt


def _build(stage: Stage) -> None:
    """A hit that was interrupted and resumed, a miss, a run from a banked state, and a withdrawal."""
    onward = ["RESET", *route("glow")[:6]]
    scripts = {
        "tank": WIN_AND_WANDER,
        "glow": route("glow")[:2],
        "dies": [*BLOCKED, "RESET", *LEVEL_ONE],
        "onward": onward,
    }
    stage.commit({f"{name}.txt": "\n".join(moves) for name, moves in scripts.items()})
    stage.register("pair", terms('["tank", "glow"]', "{game}.txt", 12))
    with contextlib.suppress(KeyboardInterrupt):
        api.run(stage.workspace, "pair", progress=_interrupt)
    with (stage.workspace.ledger / files.LOG).open("ab") as log:
        log.write(b'{"kind":"action/1","t":17')
    hit = api.run(stage.workspace, "pair", resume=True)
    stage.register("miss", terms('["tank"]', "dies.txt", 18))
    stage.run("miss")
    with stage.workspace.writer() as ledger:
        ledger.rotate_key()
    bank = api.show(stage.workspace, hit.run)["banks"][-1]["id"]
    stage.register("onward", terms('["glow"]', "onward.txt", 12, f'mode = "practice"\nstart = "{bank}"'))
    stage.run("onward")
    stage.register("spare", terms('["glow"]', "glow.txt", 12))
    api.withdraw(stage.workspace, "spare", "It is not needed.")


_ATTESTED = (
    "registration.manifest",
    "start.sandboxed",
    "resume.sandboxed",
    "withdrawal.reason",
    "repair.adopted",
    "repair.pack_bytes_cut",
    "repair.torn",
)
_OTHER_HISTORIES = (
    "drop end",
    "drop withdrawal",
    "drop repair",
    "drop key",
    "repeat repair",
    "repeat key",
    "repeat game",
)
PLAYS = Fixture("plays", _build, unseen=(*_ATTESTED, *_OTHER_HISTORIES, "swap unrelated receipts"))


def _actions(forge: Forge, name: str = "pair", game: str = TANK) -> list[Row]:
    return forge.find("action", run=forge.run_of(name), game=game)


def _end(forge: Forge, name: str) -> Row:
    return forge.one("end", run=forge.run_of(name))


@PLAYS.forgery(Rule.REPLAY)
def invented_action(forge: Forge) -> None:
    """Adds a move that was never made."""
    forge.repeat(_actions(forge)[0], move="ACTION3")
    forge.retally(forge.run_of("pair"))


@PLAYS.forgery(Rule.REPLAY)
def dropped_action(forge: Forge) -> None:
    """Cuts a move, so that a level looks cheaper."""
    forge.remove(_actions(forge)[1])
    forge.retally(forge.run_of("pair"))


@PLAYS.forgery(Rule.REPLAY)
def reordered_actions(forge: Forge) -> None:
    """Makes two moves change places."""
    first, second = _actions(forge)[:2]
    forge.remove(first)
    forge.insert_after(second, first)
    forge.retally(forge.run_of("pair"))


@PLAYS.forgery(Rule.REPLAY)
def repeated_action(forge: Forge) -> None:
    """Records one move twice."""
    forge.repeat(_actions(forge)[2])
    forge.retally(forge.run_of("pair"))


@PLAYS.forgery(Rule.NUMBERING)
def gap_in_a_run(forge: Forge) -> None:
    """Cuts a move, and leaves the numbers as they were."""
    forge.remove(_actions(forge)[1])


@PLAYS.forgery(Rule.REPLAY)
def frame_from_another_run(forge: Forge) -> None:
    """Shows a real frame, from a different run."""
    _actions(forge)[3]["frame"] = _actions(forge, "miss")[3]["frame"]


@PLAYS.forgery(Rule.REPLAY)
def opening_from_another_state(forge: Forge) -> None:
    """Says that a game opened on a later frame."""
    forge.one("opening", game=TANK)["frame"] = _actions(forge)[3]["frame"]


@PLAYS.forgery(Rule.UNEARNED_LEVEL)
def solved_without_level_advance(forge: Forge) -> None:
    """Labels a move as solving a level, though the count of levels stays."""
    _actions(forge, "miss")[3]["effect"] = "solved"


@PLAYS.forgery(Rule.REPLAY)
def win_without_level_advance(forge: Forge) -> None:
    """Sets the state to WIN, and recounts the games won."""
    _actions(forge, "miss")[-1]["state"] = "WIN"
    forge.retally(forge.run_of("miss"))


@PLAYS.forgery(Rule.REPLAY)
def invented_level(forge: Forge) -> None:
    """Turns a miss into a hit with a level, a banked state and a score that all agree."""
    _actions(forge, "miss")[-1].update(effect="solved", levels=1)
    forge.retally(forge.run_of("miss"))


@PLAYS.forgery(Rule.REPLAY)
def charged_reset_made_free(forge: Forge) -> None:
    """Relabels a RESET that costs an action as one that was ignored."""
    forge.one("action", effect="held")["effect"] = "ignored"
    forge.retally(forge.run_of("pair"))


@PLAYS.forgery(Rule.SCRIPT)
def play_off_the_script(forge: Forge) -> None:
    """Puts a true winning play in the place of the registered, losing one."""
    play_instead(forge, forge.run_of("miss"), TANK, LEVEL_ONE)
    forge.retally(forge.run_of("miss"))


@PLAYS.forgery(Rule.SCRIPT)
def script_cut_short(forge: Forge) -> None:
    """Leaves out the last moves, which won nothing."""
    forge.remove(*_actions(forge)[len(LEVEL_ONE) :])
    forge.retally(forge.run_of("pair"))


@PLAYS.forgery(Rule.ACTION_LIMIT)
def more_actions_than_registered(forge: Forge) -> None:
    """Plays on, truly, past the budget."""
    play_instead(forge, forge.run_of("miss"), TANK, [*BLOCKED, "RESET", *LEVEL_ONE])
    forge.renumber(forge.run_of("miss"))


@PLAYS.forgery(Rule.OUTCOME)
def relabelled_outcome(forge: Forge) -> None:
    """Calls a falsified run a hit."""
    _end(forge, "miss")["outcome"] = "hit"


@PLAYS.forgery(Rule.SUMMARY)
def raised_score(forge: Forge) -> None:
    """Reports a higher score."""
    _end(forge, "pair")["score"] = "100/1"


@PLAYS.forgery(Rule.SUMMARY)
def game_left_out_of_the_mean(forge: Forge) -> None:
    """Cuts the worse game from the run, and scores the other alone."""
    run = forge.run_of("pair")
    forge.remove(*(row for row in forge.rows if (row.get("run"), row.get("game")) == (run, TANK)))
    forge.retally(run)
    _end(forge, "pair")["score"] = "10/1"


@PLAYS.forgery(Rule.SUMMARY)
def miss_blamed_on_a_crash(forge: Forge) -> None:
    """Says that a script agent failed."""
    _end(forge, "miss")["error"] = forge.store(b"0" * 32 + b"\nout of memory")
    forge.retally(forge.run_of("miss"))


@PLAYS.forgery(Rule.SUMMARY)
def script_played_by_hand(forge: Forge) -> None:
    """Has the operator's own agent play a run that is registered for a script."""
    forge.one("start", run=forge.run_of("miss"))["external"] = True


@PLAYS.forgery(Rule.GHOST_BANK)
def ghost_authority_event(forge: Forge) -> None:
    """Banks a level, which lets later runs start there, in a run that gained none."""
    run, real = forge.run_of("miss"), forge.one("bank", game=TANK)
    forge.insert_after(_actions(forge, "miss")[-1], real | {"run": run})
    forge.renumber(run)


@PLAYS.forgery(Rule.BANK_CONTENT)
def banked_state_with_other_content(forge: Forge) -> None:
    """Banks a state that claims a later level than its route reaches."""
    bank = forge.one("bank", game=TANK)
    bank["content"] = forge.store(forge.blobs[bank["content"]].replace(b'"levels":1', b'"levels":4'))


@PLAYS.forgery(Rule.MISSING_BANK)
def level_not_banked(forge: Forge) -> None:
    """Cuts the banked state of a level that was gained."""
    forge.remove(forge.one("bank", game=TANK))
    forge.renumber(forge.run_of("pair"))


@PLAYS.forgery(Rule.OPENING)
def second_try_within_a_run(forge: Forge) -> None:
    """Opens a game again, for a second play in competition mode."""
    run = forge.run_of("miss")
    forge.insert_after(_actions(forge, "miss")[5], dict(forge.one("opening", run=run)))
    forge.renumber(run)


@PLAYS.forgery(Rule.OPENING)
def moves_without_an_opening(forge: Forge) -> None:
    """Hides the state that a play began from."""
    forge.remove(forge.one("opening", run=forge.run_of("miss")))
    forge.renumber(forge.run_of("miss"))


@PLAYS.forgery(Rule.UNREGISTERED_GAME)
def play_of_an_unregistered_game(forge: Forge) -> None:
    """Adds another game to a run."""
    forge.repeat(forge.one("opening", run=forge.run_of("miss")), game=GLOW)
    forge.renumber(forge.run_of("miss"))


@PLAYS.forgery(Rule.AFTER_END)
def second_ending(forge: Forge) -> None:
    """Ends a run again, with a better outcome."""
    forge.repeat(_end(forge, "miss"), outcome="hit")
    forge.renumber(forge.run_of("miss"))


@PLAYS.forgery(Rule.BUILD)
def resumed_on_another_engine(forge: Forge) -> None:
    """Goes on with a run under other tools than the registered ones."""
    forge.one("resume")["tools"]["arcengine"] = "0.1.0"

"""Forgeries of what was registered, of which runs were made, and of the games."""

import copy

from harness.audit.case import Audit
from harness.gate.forge import Forge, Row
from harness.gate.forgeries.plays import GLOW, LEVEL_ONE, PLAYS, TANK
from harness.gate.playing import play_instead, rewrite_file, rewrite_game, rewrite_script
from harness.runs.checks import Rule
from harness.runs.receipts import run_id
from ledger.anchors.receipt import Anchoring


def _miss(forge: Forge) -> Row:
    return forge.one("registration", name="miss")


def _rows_of(forge: Forge, name: str) -> list[Row]:
    return [row for row in forge.rows if row.get("run") == forge.run_of(name)]


def _lower_target(forge: Forge) -> None:
    _miss(forge).update(target="levels_completed >= 0", falsifier="levels_completed < 0")
    forge.retally(forge.run_of("miss"))


@PLAYS.forgery(Rule.TERMS)
def edited_target(forge: Forge) -> None:
    """Lowers the target in the receipt, so that the miss is a hit."""
    _lower_target(forge)


@PLAYS.forgery(Rule.MANIFEST)
def edited_target_and_file(forge: Forge) -> None:
    """Lowers the target in the registration's file too."""
    forge.edit_salted(_miss(forge), "source", lambda text: text.replace(b">= 1", b">= 0").replace(b"== 0", b"< 0"))
    _lower_target(forge)


@PLAYS.forgery(Rule.COMMIT, "repository")
def commit_without_the_manifests_files(forge: Forge) -> None:
    """Lowers the target in the manifest too, under the same commit."""
    rewrite_file(forge, _miss(forge), ">= 1", ">= 0")
    rewrite_file(forge, _miss(forge), "== 0", "< 0")
    _lower_target(forge)


@PLAYS.forgery(Rule.COMMIT, "repository")
def file_hidden_from_the_manifest(forge: Forge) -> None:
    """Leaves a file of the commit out of the manifest."""
    forge.edit_manifest(_miss(forge), lambda manifest: manifest["files"].pop("glow.txt"))


@PLAYS.forgery(Rule.MANIFEST)
def manifest_that_is_no_manifest(forge: Forge) -> None:
    """Cites other bytes as the manifest."""
    forge.edit_salted(_miss(forge), "manifest", lambda _: b"{}")


@PLAYS.forgery(Rule.TERMS)
def file_that_is_no_registration(forge: Forge) -> None:
    """Cites a file from which no terms can be read."""
    rewrite_file(forge, _miss(forge), "[budget]", "[budget")


@PLAYS.forgery(Rule.TERMS)
def other_game_than_in_the_file(forge: Forge) -> None:
    """Plays one game under a file that names a harder one."""
    rewrite_file(forge, _miss(forge), '["tank"]', '["ring"]')


@PLAYS.forgery(Rule.TERMS)
def head_start_passed_off_as_fresh(forge: Forge) -> None:
    """Starts from a banked state under a file that does not say so."""
    rewrite_file(forge, forge.one("registration", name="onward"), "start =", "# start =")


@PLAYS.forgery(Rule.CONDITION)
def code_as_a_target(forge: Forge) -> None:
    """Registers Python in the place of a condition."""
    _miss(forge)["target"] = "__import__('os').getpid() > 0"


@PLAYS.forgery(Rule.CONDITION)
def unfinished_run_of_an_unreadable_target(forge: Forge) -> None:
    """Leaves a run open under a target that cannot be evaluated, to crash the audit."""
    forge.remove(_rows_of(forge, "miss")[-1])
    _miss(forge)["target"] = "nope > 1"


@PLAYS.forgery(Rule.TERMS)
def start_left_open(forge: Forge) -> None:
    """Registers an empty start, which would be the beginning of any banked state's id."""
    registration = forge.one("registration", name="onward")
    rewrite_file(forge, registration, registration["start"], "")


@PLAYS.forgery(Rule.ARTIFACTS)
def stripped_artifact_list(forge: Forge) -> None:
    """Leaves the script out of the registration, so that nothing ties the moves to it."""
    _miss(forge)["artifacts"] = {}


@PLAYS.forgery(Rule.ARTIFACTS)
def stripped_artifact_and_manifest(forge: Forge) -> None:
    """Leaves the script out of the manifest too."""
    _miss(forge)["artifacts"] = {}
    forge.edit_manifest(_miss(forge), lambda manifest: manifest["files"].pop("dies.txt"))


@PLAYS.forgery(Rule.SCRIPT)
def script_that_is_no_script(forge: Forge) -> None:
    """Registers a file from which no moves can be read."""
    rewrite_script(forge, _miss(forge), "dies.txt", "whatever wins")


@PLAYS.forgery(Rule.NAME_TAKEN)
def registration_edited_by_a_second(forge: Forge) -> None:
    """Registers the same name again."""
    forge.repeat(_miss(forge), runs=5)


@PLAYS.forgery(Rule.UNKNOWN_GAME)
def game_without_a_source(forge: Forge) -> None:
    """Cuts the receipt that says what a game is."""
    forge.remove(forge.one("game", game=GLOW))


@PLAYS.forgery(Rule.UNKNOWN_BANK)
def start_from_a_state_never_banked(forge: Forge) -> None:
    """Cuts the run that earned the state which a later run starts from."""
    forge.remove(*_rows_of(forge, "pair"))


@PLAYS.forgery(Rule.NOT_REGISTERED)
def run_before_its_registration(forge: Forge) -> None:
    """Plays first, and registers afterwards."""
    last, registration = _rows_of(forge, "miss")[-1], _miss(forge)
    forge.remove(registration)
    forge.insert_after(last, registration)


@PLAYS.forgery(Rule.NO_START)
def run_without_a_start(forge: Forge) -> None:
    """Cuts a run's start, so that it is not counted."""
    forge.remove(_rows_of(forge, "miss")[0])


def _run_again(forge: Forge, attempt: int) -> None:
    rows = _rows_of(forge, "miss")
    again = [copy.deepcopy(row) | {"run": run_id(rows[0]["registration"], attempt, None)} for row in rows]
    again[0]["attempt"] = attempt
    forge.rows += again


@PLAYS.forgery(Rule.TOO_MANY_RUNS)
def more_runs_than_registered(forge: Forge) -> None:
    """Makes a second run where one is allowed."""
    _run_again(forge, 2)


@PLAYS.forgery(Rule.ATTEMPT)
def earlier_attempt_hidden(forge: Forge) -> None:
    """Keeps attempt 2, and not attempt 1."""
    rows = _rows_of(forge, "miss")
    _run_again(forge, 2)
    forge.remove(*rows)


@PLAYS.forgery(Rule.RUN_ID)
def run_under_a_chosen_id(forge: Forge) -> None:
    """Gives a run an id that does not follow from its registration."""
    for row in _rows_of(forge, "miss"):
        row["run"] = "0123456789abcdef"


@PLAYS.forgery(Rule.WITHDRAWN)
def run_after_withdrawal(forge: Forge) -> None:
    """Runs a registration that was withdrawn."""
    start = _rows_of(forge, "miss")[0]
    forge.insert_after(_miss(forge), forge.one("withdrawal") | {"registration": start["registration"]})


@PLAYS.forgery(Rule.BUILD)
def backdated_build_identity(forge: Forge) -> None:
    """Says that a run was made at an earlier commit."""
    _rows_of(forge, "miss")[0]["commit"] = forge.one("registration", name="pair")["commit"]


@PLAYS.forgery(Audit.OFFICIAL_GAME)
def changed_baselines(forge: Forge) -> None:
    """Raises a game's baselines, and with them the score."""
    rewrite_game(forge, TANK, baselines=[999] * 5)


@PLAYS.forgery(Audit.OFFICIAL_GAME)
def easier_game_under_an_official_id(forge: Forge) -> None:
    """Plays a copy of the game in which one cannot lose."""
    source = forge.blobs[forge.one("game", game=TANK)["source"]]
    rewrite_game(forge, TANK, source=forge.store(source + b"\nTank.lose = lambda self: None\n"))


@PLAYS.forgery(None)
def game_of_the_operators_own(forge: Forge) -> None:
    """Plays a game that the auditor has never seen. Its replay would show nothing."""
    rows, registration = _rows_of(forge, "miss"), _miss(forge)
    forge.repeat(forge.one("game", game=TANK), game="mine-v1")
    rewrite_file(forge, registration, '["tank"]', '["mine"]')
    forge.edit_manifest(registration, lambda manifest: manifest["games"][0].update(id="mine-v1"))
    registration["games"] = ["mine-v1"]
    for row in rows[1:-1]:
        row["game"] = "mine-v1"
    forge.retally(rows[0]["run"])


@PLAYS.forgery(None)
def disagreement_under_other_tools(forge: Forge) -> None:
    """Shows a frame that the engine does not draw, and names another version of the engine."""
    rows, tools = _rows_of(forge, "miss"), _miss(forge)["tools"] | {"arcengine": "0.9.0"}
    rows[4]["frame"] = rows[1]["frame"]
    _miss(forge)["tools"] = rows[0]["tools"] = tools
    forge.edit_manifest(_miss(forge), lambda manifest: manifest.update(tools=tools))


@PLAYS.forgery(Anchoring.KEPT, "checkpoint")
def dropped_failed_run(forge: Forge) -> None:
    """Cuts a whole run that missed. What is left is a valid history."""
    forge.remove(*_rows_of(forge, "miss"))


@PLAYS.forgery(Anchoring.KEPT, "checkpoint")
def miss_passed_off_as_interrupted(forge: Forge) -> None:
    """Cuts the end of a falsified run."""
    forge.remove(_rows_of(forge, "miss")[-1])


@PLAYS.forgery(Anchoring.KEPT, "checkpoint")
def one_valid_play_swapped_for_another(forge: Forge) -> None:
    """Replaces a losing script and its play with winning ones."""
    run = forge.run_of("miss")
    rewrite_script(forge, _miss(forge), "dies.txt", "\n".join(LEVEL_ONE))
    play_instead(forge, run, TANK, LEVEL_ONE)
    forge.retally(run)


@PLAYS.forgery(Anchoring.KEPT, "checkpoint")
def log_cut_and_signed_again(forge: Forge) -> None:
    """Shows an earlier state of the log as all there is."""
    forge.rows = forge.rows[: forge.position(_miss(forge))]

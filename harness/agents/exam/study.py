"""Whether a sealed study is what its file says, whether its answers stayed secret, and what its result is."""

from fractions import Fraction

import msgspec

from harness.agents.command import Command
from harness.agents.exam import grading, tables
from harness.agents.exam.hunts import hunt_rows
from harness.agents.exam.leaks import recorded_leaks
from harness.agents.exam.terms import COUNTS, HUNT_COUNTS, SealedLevel, StudyTerms, parse_study
from harness.agents.examinee import Examinee, mind_in
from harness.agents.receipts import Accusation, Examining, Grade, Hunted, SealedResult, SealedStudy
from harness.agents.records import Records
from harness.games.identity import short_id
from harness.games.sealed import Edit, Reveal
from harness.runs.frozen import Frozen
from harness.runs.outcome import decide
from harness.runs.receipts import Action, unsalted
from harness.runs.registry import Registered, Run
from harness.search.terms import EVERY_MOVE
from harness.worldmodels.folder import Model
from harness.worldmodels.receipts import CheckReceipt, ModelReceipt
from harness.worldmodels.scoring import Tally
from ledger.errors import BadInput
from ledger.receipts import Entry


def terms_of(records: Records, study: Entry[SealedStudy]) -> StudyTerms:
    try:
        return parse_study(unsalted(records.shelf(study.position).read(study.receipt.source)), "Its file")
    except BadInput as error:
        Examining.STUDY.fail(str(error))


def check_study(records: Records, study: Entry[SealedStudy]) -> str:
    terms, source = terms_of(records, study), records.text(study.position, study.receipt.source)
    slots = list(terms.slots())
    if (study.receipt.name, study.receipt.runs) != (terms.name, tuple(slot.name for slot in slots)):
        Examining.STUDY.fail("Its name or its runs are not those of its file.")
    if any(other.receipt.name.lower() == terms.name.lower() for other in records.entries(SealedStudy, study.position)):
        Examining.STUDY.fail("An earlier study has its name.")
    unseen = set()
    for slot in slots:
        member = records.registry.names.get(slot.name.lower())
        if not member or member.rehearses or records.text(member.entry.position, member.receipt.source) != source:
            Examining.STUDY.fail(f"{slot.name} is not registered from the study's file.")
        if member.entry.position > study.position or any(run.start.position < study.position for run in member.runs):
            Examining.STUDY.fail(f"{slot.name} was registered after the study, or run before it.")
        _check_level(records, member, slot.level)
        _check_secrecy(records, member, alone=bool(slot.arm.gate))
        if not _check_given(records, member, records.frozen_as(member)):
            unseen.add(slot.arm.name)
    said = "Each run is registered from its file, on a secret seal of its level, and none was revealed too soon."
    return said + f" What `read` or `pass_env` gave {', '.join(sorted(unseen))} is not on record." * bool(unseen)


def _check_given(records: Records, member: Registered, frozen: Frozen) -> bool:
    """Returns whether all that its agent was given is on record."""
    if not (isinstance(agent := frozen.plan.agent, Examinee) and isinstance(command := agent.sitter, Command)):
        return True
    for found in recorded_leaks(command, frozen.materials(), grading.opened(records, member.receipt.games[0])[0]):
        Examining.SECRECY.fail(f"{member.receipt.name} is given the answer: {found}.")
    return not (command.read or command.pass_env)


def _check_level(records: Records, member: Registered, level: SealedLevel) -> None:
    if len(games := member.receipt.games) != 1 or not grading.seal_of(records, games[0]):
        Examining.STUDY.fail(f"{member.receipt.name} is not played on one sealed level.")
    sealed, _ = grading.opened(records, games[0])
    base, setting = sealed.recipe.base.id.lower(), sealed.recipe.setting
    try:
        edits = tuple(map(Edit.parse, level.edits))
    except BadInput as error:
        Examining.STUDY.fail(str(error))
    found = (
        setting.level,
        setting.edits,
        _leaf(sealed.answer.counter),
        _leaf(setting.cap_path),
        sealed.answer.action_set,
    )
    wanted = (level.level, edits, _leaf(level.counter), _leaf(level.cap), EVERY_MOVE)
    if level.game.lower() not in (base, short_id(base)) or found != wanted:
        Examining.STUDY.fail(f"{sealed.id} is not level {level.level} of {level.game} as the file has it.")


def _leaf(path: str) -> str:
    return path.strip().replace(":", ".").rpartition(".")[2]


def _check_secrecy(records: Records, member: Registered, *, alone: bool) -> None:
    """A gate shows its agent every recorded move of the game, so a gated run must have its arena to itself."""
    game, name = member.receipt.games[0], member.receipt.name
    seal = grading.seal_of(records, game)
    revealed = [entry.position for entry in records.entries(Reveal) if entry.receipt.sealed == game]
    if not seal or not seal.receipt.secret:
        Examining.SECRECY.fail(f"The answer for {name} was never secret.")
    for run in member.runs:
        last = max((entry.position for entry in records.of_run(run)), default=run.start.position)
        if revealed and revealed[0] < last:
            Examining.SECRECY.fail(f"Receipt {revealed[0]} reveals the answer before {name} had finished.")
        others = [r for r in records.registry.runs.values() if r is not run and game in r.registered.games]
        if alone and any(other.start.position < last for other in others):
            Examining.SECRECY.fail(f"Another run played the arena of {name}, whose gate can show it those moves.")


def result(records: Records, study: Entry[SealedStudy], before: int | None = None) -> SealedResult | None:
    """None until every run has ended."""
    grades: list[tuple[Grade, Grade]] = []
    for run in tables.runs_of(records, study.receipt):
        if not run or not run.end or (before is not None and run.end.position > before):
            return None
        first, second = (
            grading.graded(records, run, said[-1]) if said else None for said in tables.rounds(records, run)
        )
        grades.append((first or "none", second or first or "none"))
    rows = tables.run_rows(records, study.receipt, grades)
    runs = zip(rows, tables.runs_of(records, study.receipt), strict=True)
    hunts = tuple(found for row, run in runs if run and (found := hunted(records, row.arm, run)))
    values = tables.values(rows, COUNTS)
    values |= {f"{row.arm}_{name}": Fraction(getattr(row, name)) for row in hunt_rows(hunts) for name in HUNT_COUNTS}
    outcome = decide(*terms_of(records, study).conditions, values)
    return SealedResult(study=study.id, outcome=outcome, grades=tuple(grades), hunts=hunts)


def hunted(records: Records, arm: str, run: Run) -> Hunted | None:
    mind = mind_in(records.frozen(run).plan.agent)
    if not (mind and mind.hunt and run.end):
        return None
    mine, game = list(records.of_run(run)), run.registered.receipt.games[0]
    actions = [entry.position for entry in mine if isinstance(entry.receipt, Action)]
    given = {
        name: run.registered.receipt.artifacts[path]
        for name, path in mind.hunt.files(records.frozen(run).materials().layout, game).items()
    }
    shelf = records.shelf(run.registered.entry.position)
    files = Model.of({name: shelf.read(blob) for name, blob in given.items()}).files
    faulty = {
        e.receipt.model for e in records.entries(ModelReceipt) if e.receipt.model == Model(e.receipt.name, files).id
    }
    found = 0
    for position, _, check in records.entries(CheckReceipt, run.end.position):
        if check.game == game and check.model in faulty and not found:
            tallies = msgspec.json.decode(records.shelf(position).read(check.tallies), type=list[Tally])
            firsts = [t.first_failure for t in tallies if t.name == mind.hunt.fault and t.false]
            found = actions.index(firsts[0]) + 1 if firsts and firsts[0] in actions else 0
    transcript = records.transcript(run)
    usages = [result.usage for _, result, _ in (transcript.results.values() if transcript else ())]
    named = any(isinstance(entry.receipt, Accusation) and entry.receipt.names_the_fault for entry in mine)
    return Hunted(arm, found, named, sum(usage.prompt + usage.output for usage in usages if usage))


def check_result(records: Records, claimed: Entry[SealedResult]) -> str:
    study = next((e for e in records.entries(SealedStudy, claimed.position) if e.id == claimed.receipt.study), None)
    repeated = any(e.receipt.study == claimed.receipt.study for e in records.entries(SealedResult, claimed.position))
    if not study or repeated:
        Examining.RESULT.fail("It names no earlier study that is still without a result.")
    check_study(records, study)
    if not (found := result(records, study, claimed.position)):
        Examining.RESULT.fail("Not every run of its study had ended.")
    for name in ("grades", "hunts", "outcome"):
        if (stated := getattr(claimed.receipt, name)) != getattr(found, name):
            Examining.RESULT.fail(
                f"It has the {name} {stated!s:.200}; the receipts give {getattr(found, name)!s:.200}."
            )
    return "Each bound was judged again against the committed answer, and the tables were added up again."

"""The ladder for a run that hunted an injected fault, and did not find it."""

from harness.agents.claude import Hunt
from harness.agents.exam import grading
from harness.agents.exam.study import hunted
from harness.agents.examinee import mind_in
from harness.agents.ladder.rungs import Found, Ladder
from harness.agents.records import Records
from harness.runs.receipts import End
from harness.runs.registry import Run
from harness.worldmodels.receipts import CheckReceipt


def missed_hunt(records: Records, run: Run) -> Hunt | None:
    mind, result = mind_in(records.frozen(run).plan.agent), hunted(records, "", run)
    return mind.hunt if mind and result and not result.found_after else None


class HuntLadder(Ladder):
    def __init__(self, records: Records, run: Run, before: int | None, hunt: Hunt) -> None:
        super().__init__(records, run, before)
        self._hunt, self._terms = hunt, [run.registered.entry.position]
        self.player = mind_in(records.frozen(run).plan.agent)

    def _delivered(self) -> Found:
        return "yes", "It was given the model, and what its arm registers.", self._terms

    def _true(self) -> Found:
        if self._hunt.depends_on and self._hunt.fault not in self._hunt.depends_on:
            return "no", "The rules that it was pointed to leave out the faulty one.", self._terms
        return "yes", "Nothing that it was told points away from the fault.", self._terms

    def _target(self) -> Found:
        records, budget = self.records, self.run.registered.receipt.budget_actions
        for position, _, end in records.entries(End, self.before):
            other = records.registry.runs.get(end.run)
            result = hunted(records, "", other) if other else None
            if other and result and 0 < result.found_after <= budget and self._quarry(other) == self._quarry(self.run):
                game = other.registered.receipt.games[0]
                checks = [at for at, _, check in records.entries(CheckReceipt, position) if check.game == game]
                return "yes", "Another run found this fault within this budget.", [position, *checks[:1]]
        return "unknown", "Missing: a run that finds this fault within this budget.", self._terms

    def _quarry(self, run: Run) -> object:
        """What two hunts must share to be one task."""
        terms, mind = run.registered.receipt, mind_in(self.records.frozen(run).plan.agent)
        level: object = run.registered.identities
        if grading.seal_of(self.records, terms.games[0]):
            recipe = grading.opened(self.records, terms.games[0])[0].recipe
            level = recipe.base, recipe.setting
        return level, terms.start, terms.artifacts, mind and mind.hunt and mind.hunt.fault

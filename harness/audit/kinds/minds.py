"""Claim kinds `mind`, `prior`, `trial` and `diagnosis`."""

import functools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from harness.agents.receipts import (
    IN_RUNS,
    Accusation,
    Conduct,
    Conflict,
    Delivery,
    Diagnosis,
    Memory,
    Prior,
    Promise,
    ToolOutput,
    Trial,
)
from harness.agents.records import GENERAL, OF_A_RUN, Records
from harness.audit.case import Attested, Case, Examiner
from harness.audit.kinds.games import Games, Reference
from harness.audit.kinds.searches import search_claim_id
from harness.audit.kinds.spending import Spending
from harness.audit.plays import Spool
from harness.claims import Claim, naming_receipt
from harness.games.identity import Game, GameReceipt
from harness.games.sealed import Seal
from harness.llm.transcript import Transcript
from harness.runs.receipts import End, Start
from harness.runs.registry import Run
from harness.search.answers import Search, seal_claim_id
from harness.worldmodels.receipts import CheckReceipt, TransferReceipt
from ledger.packs import Shelf
from ledger.reader import decoder_for
from ledger.receipts import Entry
from ledger.tree import BLOCK

_MICROSECONDS_A_RUN = 2_000_000
_TABLES: dict[str, Any] = {
    "priors": Prior,
    "trials": Trial,
    "memories": Memory,
    "conflicts": Conflict,
    "deliveries": Delivery,
    "tool_outputs": ToolOutput,
    "promises": Promise,
    "accusations": Accusation,
    "diagnoses": Diagnosis,
}


class EvidenceRecords(Records):
    """It holds no open file, so it can be sent to a worker."""

    def __init__(self) -> None:
        super().__init__()
        self.shelves: dict[int, Shelf] = {}
        self.spools: dict[str, Path] = {}
        self.references: dict[int, Reference] = {}
        self.transcripts: dict[str, Transcript] = {}

    def of_run(self, run: Run) -> Iterator[Entry[Any]]:
        if (path := self.spools.get(run.id)) and path.exists():
            decode = decoder_for(*OF_A_RUN).decode
            with path.open("rb") as file:
                for position, _, line in (row.rstrip(b"\n").partition(b" ") for row in file):
                    yield Entry(int(position), line, decode(line))

    def shelf(self, position: int) -> Shelf:
        return self.shelves[position // BLOCK]

    def game(self, entry: Entry[GameReceipt]) -> Game:
        return self.references[entry.position].load()

    def transcript(self, run: Run) -> Transcript | None:
        return self.transcripts.get(run.id)


class Minds(Examiner):
    tables = _TABLES
    also_reads = tuple(kind for kind in dict.fromkeys((*GENERAL, *OF_A_RUN)) if kind not in _TABLES.values())
    recorded_claims = (
        "SELECT receipt, 'prior', \"row\".name, 'it is ' || tier FROM priors",
        "SELECT receipt, 'diagnosis', subject, 'the cause of its miss is ' || cause FROM diagnoses",
    )

    def __init__(self, case: Case) -> None:
        super().__init__(case)
        self._records = EvidenceRecords()
        self._spool = Spool(case.scratch / "minds")
        (case.scratch / "minds").mkdir()
        self._starts: dict[str, int] = {}
        self._given: dict[str, set[str]] = {}
        """For each run that has a mind's receipts, the rows that it was given."""
        self._diagnoses: list[Entry[Diagnosis]] = []
        self._outputs = 0

    def read(self, entry: Entry[Any], shelf: Shelf) -> None:
        position, line, receipt = entry
        self._records.shelves[position // BLOCK] = shelf
        if isinstance(receipt, OF_A_RUN) and receipt.run in self._starts:
            self._spool.add(self._starts[receipt.run], position, line)
            if isinstance(receipt, _ONLY_OF_A_RUN):
                return
        if isinstance(receipt, IN_RUNS):
            given = self._given.setdefault(receipt.run, set())
            given.update((*receipt.rows, *receipt.index) if isinstance(receipt, Delivery) else ())
            self._outputs += isinstance(receipt, ToolOutput)
        if isinstance(receipt, GENERAL):
            self._records.add(entry)
        if isinstance(receipt, Start):
            self._records.spools[receipt.run] = self._spool.path(self._starts.setdefault(receipt.run, position))
        elif isinstance(receipt, Diagnosis):
            self._diagnoses.append(entry)

    @functools.cached_property
    def records(self) -> EvidenceRecords:
        """Once the log has been read."""
        records, spending = self._records, self.case.find(Spending)
        self._spool.flush()
        records.limits, records.references = self.options.host, self.case.find(Games).by_position
        records.transcripts = {t.account.receipt.owner: t for t in reversed(spending.transcripts.values())}
        return records

    def claims(self) -> Iterable[Claim]:
        records = self.records
        for run in records.registry.runs.values():
            if self._has_a_mind(run):
                yield self._mind(run)
        for position, _, prior in records.entries(Prior):
            row = prior.row
            scope = f"{row.game}{f' level {row.level}' * bool(row.level)}, by move {row.move} of run {row.run}"
            said = f"The row {row.name} is {prior.tier}, for {scope if row.game else 'any game, with no evidence'}."
            yield self._claim("prior", position, said, _check_prior, prior, self.under(row.run), row.name)
        for position, _, trial in records.entries(Trial):
            said = f"Move {trial.move} of run {trial.witness} contradicts the row {trial.row}."
            yield self._claim("trial", position, said, _check_trial, trial, self.under(trial.witness), trial.row)
        for position, _, found in self._diagnoses:
            said = f"By the receipts before this one, the cause of the miss of run {found.subject} is {found.cause}."
            cited = [self._makers.get(at, "") for rung in found.rungs for at in rung.receipts]
            under = (*self.under(found.subject), *filter(None, cited))
            claim = self._claim("diagnosis", position, said, _check_diagnosis, found, under, found.subject)
            claim.details = {"run": found.subject, "cause": found.cause}
            yield claim

    def _claim(
        self, kind: str, position: int, said: str, check: Any, receipt: Any, under: tuple[str, ...], name: str
    ) -> Claim:
        recompute = functools.partial(_at, position, check, self.records, receipt)
        return Claim(
            kind, f"{kind}:{position}", said, position, under, recompute, uses_engine=bool(under), names=(name,)
        )

    def _has_a_mind(self, run: Run) -> bool:
        agent = run.registered.receipt.agent
        return agent == "claude" or (run.id in self._given and agent != "examinee")

    def under(self, name: str | None) -> tuple[str, ...]:
        if not (run := self.records.registry.runs.get(name or "")):
            return ()
        examined = run.registered.receipt.agent == "examinee"
        return f"run:{run.id}", *[f"mind:{run.id}"] * self._has_a_mind(run), *[f"exam:{run.id}"] * examined

    @functools.cached_property
    def _makers(self) -> dict[int, str]:
        """For each receipt that a mind or a diagnosis may lean on, the claim that vouches for it."""
        entries = self.records.entries
        made = {at: f"run:{end.run}" for at, _, end in entries(End)}
        made |= {at: search_claim_id(at) for at, _, _ in entries(Search)}
        made |= {at: seal_claim_id(seal.sealed) for at, _, seal in entries(Seal)}
        made |= {at: f"model_check:{check.game}/{check.model}" for at, _, check in entries(CheckReceipt)}
        made |= {at: f"model_transfer:{at}" for at, _, _ in entries(TransferReceipt)}
        made |= {at: f"prior:{at}" for at, _, _ in entries(Prior)}
        made |= {at: f"trial:{at}" for at, _, _ in entries(Trial)}
        made |= {at: f"mind:{memory.run}" for at, _, memory in entries(Memory)}
        return made | {at: f"mind:{conflict.run}" for at, _, conflict in entries(Conflict)}

    @functools.cached_property
    def _rows(self) -> dict[str, str]:
        written: list[Entry[Any]] = [*self.records.entries(Prior), *self.records.entries(Memory)]
        return {entry.receipt.row.name: self._makers[entry.position] for entry in sorted(written, reverse=True)}

    def _mind(self, run: Run) -> Claim:
        terms = run.registered.receipt
        given = sorted({self._rows[name] for name in self._given.get(run.id, ()) if name in self._rows})
        means = ", ".join(terms.models) + ", and from search on a clone" * terms.clones
        return Claim(
            "mind",
            f"mind:{run.id}",
            f"The actions of run {run.id} of {terms.name} came from the recorded replies of {means}.",
            run.start.position,
            rests_on=(f"run:{run.id}", *given),
            recompute=functools.partial(check_mind, self.records, run),
            cost=_MICROSECONDS_A_RUN,
            uses_engine=True,
            names=(terms.name, run.id),
            trusts=("the recorded replies", "the recorded tool outputs"),
        )

    def owners(self, entry: Entry[Any]) -> Iterable[str]:
        """A diagnosis reads each earlier search of its run's games, also those that it does not cite."""
        for position, _, found in self._diagnoses if isinstance(entry.receipt, Search) else ():
            run = self.records.registry.runs.get(found.subject)
            if run and position > entry.position and entry.receipt.game in run.registered.games:
                yield f"diagnosis:{position}"

    def attested(self) -> Iterable[Attested]:
        if self._outputs:
            yield Attested("what an agent's code, its gate, Lean and the cold solve said to it", self._outputs)


_ONLY_OF_A_RUN = tuple(kind for kind in OF_A_RUN if kind not in (*GENERAL, *IN_RUNS))


def _at(position: int, check: Any, records: Records, receipt: Any) -> str:
    with naming_receipt(position):
        return str(check(records, position, receipt))


def check_mind(records: Records, run: Run) -> str:
    from harness.agents.mind.rerun import mind_of, rerun

    if not mind_of(records.frozen(run)):
        Conduct.REEXECUTION.fail("It has receipts of a claude agent, and its agent is of another kind.")
    return str(rerun(records, run))


def _check_prior(records: Records, position: int, prior: Prior) -> str:
    from harness.agents.priors.keeping import check_prior

    return check_prior(records, position, prior)


def _check_trial(records: Records, position: int, trial: Trial) -> str:
    from harness.agents.priors.registry import Priors

    Priors(records, position).check_trial(trial)
    return "The move was made again on the plain engine, and contradicts the row."


def _check_diagnosis(records: Records, position: int, diagnosis: Diagnosis) -> str:
    from harness.agents.ladder.why import check_diagnosis

    return check_diagnosis(records, position, diagnosis)


EXAMINER = Minds

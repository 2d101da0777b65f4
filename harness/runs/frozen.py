"""Ties a registration's receipt to the file and the manifest that it cites. No I/O but reading blobs."""

import posixpath
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path

import msgspec

from harness.games.identity import Identity, means
from harness.llm.prices import Prices
from harness.runs.agent import Agent, Layout, Materials
from harness.runs.checks import Rule
from harness.runs.history import by_prefix
from harness.runs.manifest import Manifest
from harness.runs.receipts import Lane, Registration, unsalted
from harness.runs.terms import Budget, Plan, parse_plan
from harness.runs.workspace import Workspace
from ledger.errors import BadInput, Refused
from ledger.packs import Shelf
from ledger.receipts import BLOB_PREFIX


def stated_terms(plan: Plan) -> dict[str, object]:
    """The fields of a `Registration` that come straight from the file."""
    terms = plan.terms
    return {
        "name": terms.name,
        "runs": terms.runs,
        "mode": terms.mode,
        "target": " ".join(terms.target.split()),
        "falsifier": " ".join(terms.falsifier.split()),
        "agent": plan.agent_kind,
        "budget_actions": terms.budget.actions,
        "budget_nanousd": terms.budget.nanousd,
        "lanes": tuple(Lane(lane.name, lane.key.strip() or None) for lane in terms.review),
        "unconfined": plan.agent.unconfined,
        "clones": plan.agent.clones,
        "hosted": terms.hosted,
        "gate": terms.gate.kind if terms.gate else None,
    }


def rehearsal_of(plan: Plan, name: str) -> Plan:
    """The same agent and conditions, once, on one local game and a small budget."""
    terms = plan.terms
    budget = Budget(min(terms.budget.actions, terms.rehearsal.actions), min(terms.budget.usd, terms.rehearsal.usd))
    changed = msgspec.structs.replace(terms, name=name, runs=1, start="fresh", hosted=False, review=(), budget=budget)
    return replace(plan, terms=changed, rehearsal=True)


def uses_models(plan: Plan) -> bool:
    llm = plan.terms.llm
    return bool(llm.models or plan.agent.models() or (plan.agent.brings_its_own and (plan.paid or llm.prices)))


def registered_models(plan: Plan, prices: Prices) -> tuple[str, ...]:
    named = tuple(dict.fromkeys([*plan.terms.llm.models, *plan.agent.models()]))
    for model in named:
        prices.of(model)
    if len(models := named or tuple(prices.models)) not in range(1, 257):
        raise BadInput(f"A run may have 1 to 256 models, not {len(models)}. Name them in llm.models.")
    return models


def prices_path(plan: Plan, manifest: Manifest) -> str | None:
    path = plan.terms.llm.prices
    return posixpath.normpath(posixpath.join(posixpath.dirname(manifest.registration), path)) if path else None


def start_prefix(plan: Plan) -> str | None:
    start = plan.terms.start.strip().lower()
    return None if start == "fresh" else start.removeprefix(BLOB_PREFIX)


def layout_of(plan: Plan, manifest: Manifest) -> Layout:
    games = {identity.id: typed for identity, typed in zip(manifest.games, plan.terms.games, strict=False)}
    stands_for = plan.terms.games if plan.rehearsal else ()
    return Layout(posixpath.dirname(manifest.registration), manifest.files, games, manifest.registration, stands_for)


@dataclass(frozen=True)
class Frozen:
    plan: Plan
    manifest: Manifest
    read_artifact: Callable[[str], bytes]

    def materials(self, repository: Path | None = None, workspace: Workspace | None = None) -> Materials:
        return Materials(layout_of(self.plan, self.manifest), self.read_artifact, repository, workspace)


def thaw(receipt: Registration, games: Sequence[Identity], shelf: Shelf, agents: Mapping[str, type[Agent]]) -> Frozen:
    """Return what the registration froze, once the receipt, the file and the manifest are seen to agree."""
    source, manifest = unsalted(shelf.read(receipt.source)), Manifest.parse(shelf.read(receipt.manifest))
    for name, stated, found in (
        ("commit", receipt.commit, manifest.commit),
        ("tools", receipt.tools, manifest.tools),
        ("games", tuple(games), manifest.games),
        ("registration file", sha256(source).hexdigest(), manifest.files.get(manifest.registration)),
    ):
        if stated != found:
            Rule.MANIFEST.fail(f"The receipts give the {name} as {stated!s:.300}; the manifest has {found!s:.300}.")
    plan = _check_terms(receipt, source, manifest.registration, agents)
    _check_artifacts(receipt, plan, manifest)
    _check_prices(receipt, plan, manifest, shelf)
    return Frozen(plan, manifest, lambda path: shelf.read(receipt.artifacts[path]))


def _check_terms(receipt: Registration, source: bytes, path: str, agents: Mapping[str, type[Agent]]) -> Plan:
    try:
        plan = parse_plan(source, path, agents, (receipt.name, receipt.games))
    except BadInput as error:
        Rule.TERMS.fail(f"Its file is no valid registration. {error}")
    if receipt.rehearses:
        plan = rehearsal_of(plan, receipt.name)
    for name, value in stated_terms(plan).items():
        if getattr(receipt, name) != value:
            Rule.TERMS.fail(f"The receipt has {name} = {getattr(receipt, name)!r}; {path} has {value!r}.")
    typed, prefix = plan.terms.games, start_prefix(plan)
    if not plan.rehearsal and (len(typed) != len(receipt.games) or not all(map(means, typed, receipt.games))):
        Rule.TERMS.fail(f"The receipt has the games {list(receipt.games)}; {path} has {list(typed)}.")
    if receipt.start != (prefix if prefix is None else by_prefix(prefix, [receipt.start or ""]) or ""):
        Rule.TERMS.fail(f"The receipt starts from {receipt.start or 'fresh'}; {path} from {plan.terms.start}.")
    return plan


def _check_artifacts(receipt: Registration, plan: Plan, manifest: Manifest) -> None:
    try:
        paths = plan.agent.artifacts(layout_of(plan, manifest))
        needed = {path: BLOB_PREFIX + manifest.files.get(path, "") for path in paths}
    except BadInput as error:
        Rule.ARTIFACTS.fail(f"The manifest lacks a file that the agent needs. {error}")
    for path in sorted(needed.keys() | receipt.artifacts.keys()):
        if (listed := receipt.artifacts.get(path, "nothing")) != (expected := needed.get(path, "nothing")):
            Rule.ARTIFACTS.fail(f"For {path} the receipt lists {listed:.17}; the agent's settings need {expected:.17}.")


def _check_prices(receipt: Registration, plan: Plan, manifest: Manifest, shelf: Shelf) -> None:
    if bool(receipt.prices) != uses_models(plan):
        Rule.PRICES.fail("It must pin a price list if its file has models, and not otherwise.")
    models: tuple[str, ...] = ()
    if receipt.prices:
        if (path := prices_path(plan, manifest)) and receipt.prices != BLOB_PREFIX + manifest.files.get(path, ""):
            Rule.PRICES.fail(f"The prices that it pins are not those of {path} in its manifest.")
        try:
            models = registered_models(plan, Prices.parse(shelf.read(receipt.prices)))
        except (BadInput, Refused) as error:
            Rule.PRICES.fail(str(error))
    if receipt.models != models:
        Rule.TERMS.fail(f"The receipt has the models {list(receipt.models)}; its file has {list(models)}.")

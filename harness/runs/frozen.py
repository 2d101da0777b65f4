"""Ties a registration's receipt to the file and the manifest that it cites. No I/O but reading blobs."""

import posixpath
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from harness.games.identity import Identity, short_id
from harness.runs.agent import Agent, Layout, Materials
from harness.runs.checks import Rule
from harness.runs.manifest import Manifest
from harness.runs.receipts import Registration, unsalted
from harness.runs.terms import MAX_FILE_BYTES, Plan, parse_plan
from ledger.errors import BadInput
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
    }


def start_prefix(plan: Plan) -> str | None:
    start = plan.terms.start.strip().lower()
    return None if start == "fresh" else start.removeprefix(BLOB_PREFIX)


def layout_of(plan: Plan, manifest: Manifest) -> Layout:
    games = {identity.id: typed for identity, typed in zip(manifest.games, plan.terms.games, strict=True)}
    return Layout(posixpath.dirname(manifest.registration), manifest.files, games)


@dataclass(frozen=True)
class Frozen:
    plan: Plan
    manifest: Manifest
    read_artifact: Callable[[str], bytes]

    def materials(self, repository: Path | None = None) -> Materials:
        return Materials(layout_of(self.plan, self.manifest), self.read_artifact, repository)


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
    return Frozen(plan, manifest, lambda path: shelf.read(receipt.artifacts[path]))


def _check_terms(receipt: Registration, source: bytes, path: str, agents: Mapping[str, type[Agent]]) -> Plan:
    try:
        if len(source) > MAX_FILE_BYTES:
            raise BadInput(f"{path} is larger than {MAX_FILE_BYTES} bytes.")
        plan = parse_plan(source, path, agents)
    except BadInput as error:
        Rule.TERMS.fail(f"Its file is no valid registration. {error}")
    for name, value in stated_terms(plan).items():
        if getattr(receipt, name) != value:
            Rule.TERMS.fail(f"The receipt has {name} = {getattr(receipt, name)!r}; {path} has {value!r}.")
    typed, prefix = plan.terms.games, start_prefix(plan)
    if len(typed) != len(receipt.games) or not all(map(_means, typed, receipt.games)):
        Rule.TERMS.fail(f"The receipt has the games {list(receipt.games)}; {path} has {list(typed)}.")
    if (prefix is None) != (receipt.start is None) or not (receipt.start or "").startswith(prefix or ""):
        Rule.TERMS.fail(f"The receipt starts from {receipt.start or 'fresh'}; {path} from {plan.terms.start}.")
    return plan


def _means(typed: str, game_id: str) -> bool:
    return typed.lower() in (game_id.lower(), short_id(game_id).lower())


def _check_artifacts(receipt: Registration, plan: Plan, manifest: Manifest) -> None:
    try:
        paths = plan.agent.artifacts(layout_of(plan, manifest))
        needed = {path: BLOB_PREFIX + manifest.files.get(path, "") for path in paths}
    except BadInput as error:
        Rule.ARTIFACTS.fail(f"The manifest lacks a file that the agent needs. {error}")
    for path in sorted(needed.keys() | receipt.artifacts.keys()):
        if (listed := receipt.artifacts.get(path, "nothing")) != (expected := needed.get(path, "nothing")):
            Rule.ARTIFACTS.fail(f"For {path} the receipt lists {listed:.17}; the agent's settings need {expected:.17}.")

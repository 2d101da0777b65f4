"""The agent of a sealed study's arm: a claude or command agent, held to attempts and interviews."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta

from harness.agents import agent_kinds
from harness.agents.claude import Claude
from harness.agents.command import Command
from harness.runs.agent import Agent, Layout, Materials, Table
from harness.runs.terms import convert
from harness.runs.workspace import Workspace
from ledger.errors import BadInput

if TYPE_CHECKING:
    from harness.agents.mind.tape import Tape


class Examinee(Agent, frozen=True, kw_only=True):
    attempts: Annotated[int, Meta(ge=1, le=8)] = 8
    attempts_after_feedback: Annotated[int, Meta(ge=0, le=4)] = 4
    player: dict[str, Any]

    def __post_init__(self) -> None:
        if isinstance(sitter := self.sitter, Claude) and (
            sitter.clone or sitter.memory or sitter.priors or sitter.hunt
        ):
            raise BadInput("In a sealed study an agent has no clone, no memory and no priors. Turn them off.")
        if isinstance(sitter, Claude) and sitter.usd_per_game is not None:
            raise BadInput("agent.usd_per_game would not stop an arm. Give the arm a budget.usd in its place.")

    @property
    def sitter(self) -> Agent:
        settings = dict(self.player)
        if (kind := str(settings.pop("kind", "")).lower()) not in ("claude", "command"):
            raise BadInput(f'An arm\'s agent.kind is "claude" or "command", not {kind!r}.')
        if kind == "command":
            settings = {"files": []} | settings | {"opaque": True}
        return convert(settings, agent_kinds()[kind], "agent.")

    @property
    def unconfined(self) -> bool:
        return self.sitter.unconfined

    def models(self) -> Sequence[str]:
        return self.sitter.models()

    def artifacts(self, layout: Layout) -> Iterable[str]:
        """So that an auditor sees all that a command was given."""
        return sitter.named_files(layout).values() if isinstance(sitter := self.sitter, Command) else ()

    def preflight(self, materials: Materials) -> None:
        if len(materials.layout.games) != 1:
            raise BadInput("An examinee plays one sealed level.")
        self.sitter.preflight(materials)
        if isinstance(sitter := self.sitter, Command):
            from harness.agents.exam.leaks import refuse_leaks

            refuse_leaks(sitter, materials)

    def play(self, table: Table, materials: Materials) -> None:
        if isinstance(self.sitter, Claude):
            from harness.agents.mind.playing import live

            with live(table, materials) as tape:
                self.examine(tape, materials.workspace)
        else:
            from harness.agents.exam.programs import examine_program

            examine_program(self, table, materials)

    def examine(self, tape: "Tape", workspace: Workspace | None) -> None:
        from harness.agents.exam.minds import examine_mind

        examine_mind(self, tape, workspace)


def mind_in(agent: Agent) -> Claude | None:
    player = agent.sitter if isinstance(agent, Examinee) else agent
    return player if isinstance(player, Claude) else None


KIND = "examinee", Examinee

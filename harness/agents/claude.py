"""The agent that is an LLM in a tool-use loop. docs/claude.md explains each key."""

import posixpath
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Annotated, Literal

from msgspec import Meta, Struct

from harness import sandbox
from harness.games.identity import Game
from harness.llm.receipts import ModelName
from harness.runs.agent import Agent, Layout, Materials, Table
from harness.runs.terms import Terms, nanousd
from ledger.errors import BadInput, Refused

Advice = Annotated[str, Meta(min_length=1, max_length=4000, pattern=r"\S")]


class Intervention(Struct, frozen=True, forbid_unknown_fields=True):
    """Said at most once in each game."""

    when: Literal["lost", "stalled", "stopped"]
    say: Advice
    after: Annotated[int, Meta(ge=1)] = 100
    """For `stalled`: actions on one level."""


class Hunt(Struct, frozen=True, forbid_unknown_fields=True):
    """In place of winning, the agent is to catch the gate's model out."""

    model: str
    fault: str
    told: Literal["evidence", "dependencies", "fault"] = "evidence"
    depends_on: tuple[str, ...] = ()

    def files(self, layout: Layout, game: str) -> dict[str, str]:
        """Each file of the model, with its path in the repository."""
        from harness.worldmodels.gate import registered_folder

        folder, names = registered_folder(self.model, layout, game)
        return {name: posixpath.normpath(posixpath.join(folder, name)) for name in names}


class Claude(Agent, frozen=True, kw_only=True):
    model: ModelName
    effort: Literal["", "low", "medium", "high", "xhigh", "max"] = ""
    max_tokens: Annotated[int, Meta(ge=16, le=128_000)] = 16_000
    context_tokens: Annotated[int, Meta(ge=100, le=10**7)] = 120_000
    turns: Annotated[int, Meta(ge=1, le=100_000)] = 1000
    """For each game, attempt or interview."""
    usd_per_game: Decimal | None = None
    method: Literal["plain", "world-model"] = "plain"
    clone: bool = False
    cold_solve: Annotated[int, Meta(ge=0, le=10**7)] = 20_000
    """States for each level, if it has a clone."""
    code: bool = False
    priors: bool = False
    memory: bool = False
    interventions: Annotated[tuple[Intervention, ...], Meta(max_length=16)] = ()
    hunt: Hunt | None = None

    @property
    def clones(self) -> bool:
        return self.clone

    @property
    def has_files(self) -> bool:
        return self.code or bool(self.hunt) or self.method == "world-model"

    def models(self) -> Sequence[str]:
        return (self.model,)

    def artifacts(self, layout: Layout) -> Iterable[str]:
        return [path for game in layout.games for path in self.hunt.files(layout, game).values()] if self.hunt else ()

    def check(self) -> None:
        from harness.agents.priors.keys import giveaway

        nanousd(self.usd_per_game or Decimal(0), "agent.usd_per_game")
        if self.method == "world-model" and (self.clone or self.priors or self.memory):
            raise BadInput("The world-model method gets no clone and no rules. Turn off clone, priors and memory.")
        if self.hunt and self.usd_per_game is not None:
            raise BadInput("agent.usd_per_game would not stop a hunt. Use budget.usd in its place.")
        for intervention in self.interventions:
            if held := giveaway(intervention.say):
                raise Refused(f"agent.interventions: {intervention.say[:40]!r} is an answer key: it holds {held}.")

    def check_fit(self, terms: Terms, games: Sequence[Game]) -> None:
        if (self.method == "world-model") != bool(terms.gate and not terms.gate.model):
            raise BadInput('agent.method = "world-model" and a [gate] of kind "model" with no folder need each other.')
        if self.hunt and (self.clone or not terms.gate or terms.gate.model != self.hunt.model):
            raise BadInput("A hunt has no clone, and needs a [gate] whose model is the same folder.")
        if terms.hosted and (self.clone or not all(game.source for game in games)):
            raise BadInput("A hosted claude agent has no clone, and needs a copy of each game to be re-executed on.")

    def preflight(self, materials: Materials) -> None:
        self.check()
        if hunt := self.hunt:
            source = b"".join(map(materials.read, self.artifacts(materials.layout)))
            if absent := [rule for rule in (hunt.fault, *hunt.depends_on) if f"def {rule}(".encode() not in source]:
                raise BadInput(f"agent.hunt: the model has no rule {absent[0]!r}.")
            if (hunt.told == "dependencies") != bool(hunt.depends_on):
                raise BadInput('agent.hunt: give depends_on with told = "dependencies", and not otherwise.')
        if self.has_files:
            sandbox.require()
        if self.method == "world-model":
            from harness.proofs import lean

            lean.find()

    def play(self, table: Table, materials: Materials) -> None:
        from harness.agents.mind.playing import live, play_games

        with live(table, materials) as tape:
            play_games(tape, self, materials.workspace)


KIND = "claude", Claude

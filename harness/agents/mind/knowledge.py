"""What the agent is given from the registry in one game, and what it gives back."""

from msgspec import structs

from harness.agents.body.transitions import Played, Transition
from harness.agents.claude import Claude
from harness.agents.mind.tape import Tape
from harness.agents.priors.admission import admit, first_witness
from harness.agents.priors.mechanics import contradicts, observed
from harness.agents.priors.registry import Known, Priors
from harness.agents.receipts import Conflict, Delivery, Mechanic, Memory, Prior, Row
from harness.games.moves import Move
from harness.runs.receipts import salted
from harness.text import suggestion
from ledger.errors import BadInput, Rejected

_MOST_MEMORIES = 20


class Knowledge:
    """The registry is read as it stood when the run started."""

    def __init__(self, tape: Tape, settings: Claude, played: Played) -> None:
        self._tape, self._played, self._game = tape, played, played.game.identity
        self._kinds = (Prior,) * settings.priors + (Memory,) * settings.memory
        self._priors = Priors(tape.records, tape.run.start.position if self._kinds else 0)
        self._given: dict[str, Known] = {}
        self._contradicted: set[str] = set()
        self._briefed: set[int] = set()
        self._news: list[str] = []
        self._written = 0

    @property
    def _level(self) -> int:
        return self._played.view().levels + 1

    def _offered(self) -> tuple[list[Known], list[Known]]:
        whole, index = self._priors.offered(self._game, self._level, self._kinds)
        return [known for known in whole if known.row.name not in self._contradicted], index

    def brief(self) -> str:
        whole, index = self._offered()
        if self._level not in self._briefed:
            self._briefed.add(self._level)
            self._deliver(whole, index)
        lines = ["Known beforehand. Your own measurements outrank all of it:", *map(self._line, whole)] if whole else []
        names = ", ".join(known.row.name for known in index)
        return "\n".join(lines + [f"More that `recall` can give you: {names}."] * bool(index))

    def recall(self, name: str) -> str:
        rows = {known.row.name: known for part in self._offered() for known in part}
        if name not in rows:
            raise BadInput(f"No row here has that name. {suggestion(name, rows)}")
        self._deliver([rows[name]], [])
        return self._line(rows[name])

    def _deliver(self, whole: list[Known], index: list[Known]) -> None:
        self._given |= {known.row.name: known for known in whole}
        rows, listed = (tuple(known.row.name for known in part) for part in (whole, index))
        self._tape.record(Delivery(game=self._game.id, level=self._level, rows=rows, index=listed))

    def _line(self, known: Known) -> str:
        tier = known.entry.receipt.tier.replace("_", " ")
        return f"- {known.row.name} [{tier}, {known.date}, {known.scope}] {self._priors.statement(known)}"

    def compare(self, transition: Transition) -> None:
        for name, known in self._given.items():
            if name not in self._contradicted and contradicts(known.row, transition):
                self._contradicted.add(name)
                self._tape.record(Conflict(row=name))
                seen = observed(known.row, transition)
                self._news.append(f"{transition.step.move} contradicted {name} (it {seen}), which is now on trial.")

    def news(self) -> list[str]:
        news, self._news = self._news, []
        return news

    def remember(self, text: str, mechanic: Mechanic | None, experiment: tuple[Move, ...]) -> str:
        if self._written >= _MOST_MEMORIES:
            raise BadInput(f"A run may leave {_MOST_MEMORIES} memories of each game.")
        run = self._tape.run
        name = f"memory-{run.id[:8]}-{run.registered.receipt.games.index(self._game.id)}-{self._written}"
        level = None if mechanic else self._level
        row = Row(name="memory", game=self._game.id, level=level, mechanic=mechanic, run=run.id, experiment=experiment)
        row = structs.replace(row, move=first_witness(row, self._played))
        try:
            tier = admit(row, text, self._played, self._priors.beaten(self._game))
        except Rejected as refusal:
            raise BadInput(f"Not kept. {refusal}") from None
        self._written += 1
        self._tape.record(Memory(row=structs.replace(row, name=name), tier=tier, text=salted(text.encode())))
        return f"Kept for later runs, as: {tier.replace('_', ' ')}."

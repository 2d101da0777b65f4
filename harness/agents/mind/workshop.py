"""The agent's files, and the programs that it may run on them. The files exist only in memory and in its replies."""

import re

from harness.agents.body import code
from harness.agents.body.transitions import Played
from harness.agents.claude import Claude
from harness.agents.exam import formal
from harness.agents.mind.tape import Tape
from harness.runs.workspace import Workspace
from harness.text import suggestion
from harness.worldmodels.check import Checker
from harness.worldmodels.folder import Model, belongs, skeleton
from harness.worldmodels.gate import ModelGate
from ledger.errors import BadInput

_PATH = re.compile(r"(\w{1,40}/){0,2}[A-Za-z]\w{0,39}\.\w{1,8}", re.ASCII)
_MOST_FILES, _MOST_CHARACTERS = 100, 4 << 20
_STATED_WITH = """
/-! What a proof is about. A position is a world and the budget used so far. -/
def Model.game := Model.model.game
def Model.openings : List (Proofbook.Position Model.World) := []
"""
_PROOF = """import Model
open Proofbook Model
/-! A move's `Price` is `.cost n`, `.refund cost back floor` or `.free`. One way to a proof is to list every position
that the cap can reach, for which the python tool can write a file, and to give a plan that wins with one unit more:

    theorem verdict : Sealed game openings CAP where
      unsolvable := fun start listed => model.unsolvable_of_rows (some CAP) rows openings
        (by decide +kernel) (by decide +kernel) CAP (by simp) start listed
      tight := ⟨openings[0], by decide, PLAN, by decide +kernel⟩

Here `rows : Rows World` is in pages of 32, with the openings first. A row is `⟨world, least used, [the number of the
row that each action leads to]⟩`. The library also has `unsolvable_of_invariant` and `unsolvable_of_potential`. -/
"""


class Workshop:
    def __init__(self, tape: Tape, settings: Claude, game: str, workspace: Workspace | None) -> None:
        """There is no workspace in a re-execution, which runs nothing."""
        self._tape, self._game, self._workspace = tape, game, workspace
        self.files: dict[str, str] = {}
        self.submitted: str | None = None
        self._unloaded: Model | None = None
        """The model that was last submitted, until this launch's gate has it."""
        if settings.method == "world-model":
            self.files = skeleton(game)
            self.files["Model.lean"] += _STATED_WITH
            self.files["Proof.lean"] = _PROOF

    def listing(self) -> str:
        return f"Your files: {', '.join(sorted(self.files))}." if self.files else ""

    def read(self, path: str) -> str:
        if path not in self.files:
            raise BadInput(f"There is no file {path[:80]!r}. {suggestion(path, self.files)}")
        return self.files[path]

    def write(self, path: str, text: str) -> str:
        if not _PATH.fullmatch(path):
            raise BadInput("Name a file with letters, digits and _, and an extension, such as Model/Rules.lean.")
        files = {name: content for name, content in (self.files | {path: text}).items() if content}
        if len(files) > _MOST_FILES or sum(map(len, files.values())) > _MOST_CHARACTERS:
            raise BadInput(f"You may keep {_MOST_FILES} files, of {_MOST_CHARACTERS} characters in all.")
        self.files = files
        return f"{path} now has {len(text)} characters."

    def run(self, source: str, played: Played) -> str:
        def work() -> str:
            return code.run_python(source, self.files | {"plays.json": code.as_json(played.transitions[-1000:])})

        return self._tape.outside("python", work)

    def submit(self) -> str:
        files = {path: text for path, text in self.files.items() if belongs(path) and not path.startswith("Proof")}
        model = Model.of({path: text.encode() for path, text in files.items()}, self._game)

        def work() -> str:
            self._checker().revise(model)
            return str(self._checker().check())

        replayed, said = bool(self._tape.events), self._tape.outside("model", work)
        self.submitted, self._unloaded = model.id, model if replayed else None
        return said

    def is_clean(self) -> bool:
        """Whether the gate's model agrees with every move so far."""
        return self._tape.outside("check", lambda: self._checker().check().verdict) != "rejected"

    def before_a_move(self) -> None:
        if self._unloaded and self._tape.live and not self._tape.events:
            self._checker().revise(self._unloaded)
            self._unloaded = None

    def _checker(self) -> Checker:
        gate = self._tape.live and self._tape.live.gate
        assert isinstance(gate, ModelGate)
        return gate.checker(self._game)

    def prove(self, bound: int | None) -> str:
        def work() -> str:
            assert self._workspace
            return formal.judge(self._workspace, formal.lean_files(self.files), bound)[1]

        return self._tape.outside("proof", work)

"""The action gate of kind `model`: no action while a rule is FALSE or ERR on any transition, or none applies."""

import codecs
import posixpath
from collections.abc import Callable, Mapping
from hashlib import sha256
from pathlib import Path

from harness.games.identity import short_id
from harness.runs.agent import GateShut, Layout, Materials
from harness.runs.terms import Gate
from harness.text import read_limited
from harness.worldmodels.check import Checker
from harness.worldmodels.folder import MOST_BYTES, Model, belongs
from harness.worldmodels.running import Sandboxed
from ledger.errors import BadInput, Refused
from ledger.writer import Ledger


def registered_folder(pattern: str, layout: Layout, game: str) -> tuple[str, dict[str, str]]:
    """The folder in the repository that `gate.model` means for this game, and the hashes of the model's files."""
    for name in (layout.games[game], short_id(game), game):
        folder = posixpath.normpath(posixpath.join(layout.folder, pattern.replace("{game}", name)))
        prefix = "" if folder == "." else f"{folder}/"
        below = {path.removeprefix(prefix): digest for path, digest in layout.files.items() if path.startswith(prefix)}
        if "model.py" in below:
            return folder, {path: digest for path, digest in below.items() if belongs(path)}
    raise BadInput(f"gate.model: git has no model.py for {game} in {pattern}.")


def is_registered(model: Model, hashes: Mapping[str, str]) -> bool:
    """A model is stored without the byte-order marks and carriage returns that its files may have had."""

    def spellings(text: bytes) -> set[str]:
        forms = (text, text.replace(b"\n", b"\r\n"))
        return {sha256(mark + form).hexdigest() for mark in (b"", codecs.BOM_UTF8) for form in forms}

    return model.files.keys() == hashes.keys() and all(hashes[p] in spellings(text) for p, text in model.files.items())


def _registered_model(pattern: str, layout: Layout, game: str, repository: Path) -> Model:
    folder, hashes = registered_folder(pattern, layout, game)
    root = repository / folder
    model = Model.of({path: read_limited(root / path, MOST_BYTES) for path in hashes}, root.resolve().name)
    if not is_registered(model, hashes):
        raise BadInput(f"gate.model: {folder} has a link, or a file with mixed line endings. Commit plain files.")
    return model


def prepare(terms: Gate, materials: Materials) -> Callable[[Ledger, str], "ModelGate"]:
    """Raise for whatever would keep the gate from working, while that costs no run."""
    fixed = {}
    with Sandboxed() as sandbox:
        for game in materials.layout.games if terms.model else ():
            fixed[game] = _registered_model(terms.model, materials.layout, game, materials.repository or Path())
            with sandbox.load(fixed[game]) as running:
                if not running.rules:
                    raise BadInput(f"gate.model: {fixed[game].name} has no rule, so the gate would never open.")
    return lambda log, run: ModelGate(log, run, fixed)


class ModelGate:
    def __init__(self, log: Ledger, run: str, fixed: Mapping[str, Model]) -> None:
        """`fixed` has the registration's model of each game, if it names any."""
        self._log, self._run, self._fixed = log, run, fixed
        self._sandbox = Sandboxed()
        self._checkers: dict[str, Checker] = {}

    def checker(self, game: str) -> Checker:
        """`game` is a full id."""
        if game not in self._checkers:
            self._checkers[game] = Checker(self._log, game, self._sandbox, self._fixed.get(game))
        return self._checkers[game]

    def admit(self, game: str) -> None:
        try:
            result = self.checker(game).check(admits=self._run)
        except Refused as refusal:
            raise GateShut(f"The gate is shut. {refusal}") from refusal
        if not result.clean and not result.mismatches:
            raise GateShut("The gate is shut. Nothing has been checked: write a rule that applies to the moves so far.")
        if not result.clean:
            raise GateShut(
                "\n".join(["The gate is shut. Revise or withdraw these rules:", *map(str, result.mismatches)])
            )

    def close(self) -> None:
        while self._checkers:
            self._checkers.popitem()[1].close()
        self._sandbox.close()

"""A model as files. Nothing here runs them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path

import msgspec

from harness.data import data_folder
from harness.text import decode, read_limited
from ledger.errors import BadInput
from ledger.receipts import blob_name

MOST_FILES, MOST_BYTES = 200, 8 << 20

_PATH = re.compile(r"\w{1,64}\.py|(\w{1,64}/){0,2}\w{1,64}\.lean", re.ASCII)


def model_id(name: str, blobs: Mapping[str, str]) -> str:
    return sha256(msgspec.json.encode([name, sorted(blobs.items())])).hexdigest()


@dataclass(frozen=True)
class Model:
    name: str
    files: Mapping[str, bytes]

    @staticmethod
    def of(files: Mapping[str, bytes], name: str = "model") -> "Model":
        """Byte-order marks and line endings make no difference."""
        if "model.py" not in files:
            raise BadInput(f"The model {name} has no model.py. `proofbook model new` writes one.")
        if len(files) > MOST_FILES or sum(map(len, files.values())) > MOST_BYTES:
            raise BadInput(f"A model may have {MOST_FILES} files and {MOST_BYTES >> 20} MB.")
        for path in files:
            if not _PATH.fullmatch(path):
                raise BadInput(f"{path[:80]!r} cannot be a module of a model. Use letters, digits and '_'.")
        tidy = {path: re.sub("\r\n?", "\n", decode(files[path], path)).encode() for path in sorted(files)}
        return Model(re.sub(r"[^A-Za-z0-9_.-]", "-", name).lstrip("_.-")[:64] or "model", tidy)

    @staticmethod
    def read(folder: Path | str) -> "Model":
        """A folder, its model.py, or the name of a model that ships with proofbook."""
        folder, shipped = Path(folder), data_folder("fixtures") / "models"
        if not folder.exists() and (shipped / folder.name).is_dir() and folder == Path(folder.name):
            folder = shipped / folder
        folder = folder.parent if folder.name == "model.py" else folder
        if not folder.is_dir():
            names = ", ".join(sorted(path.parent.name for path in shipped.glob("*/model.py")))
            raise BadInput(f"There is no folder {folder}. `proofbook model new` makes one; these ship: {names}.")
        found = [file for pattern in ("*.py", "*.lean", "*/*.lean", "*/*/*.lean") for file in folder.glob(pattern)]
        paths = [path for file in found if belongs(path := file.relative_to(folder).as_posix())][: MOST_FILES + 1]
        return Model.of({path: read_limited(folder / path, MOST_BYTES) for path in paths}, folder.resolve().name)

    @staticmethod
    def shipped(name: str) -> "Model":
        return Model.read(data_folder("fixtures") / "models" / name)

    @cached_property
    def id(self) -> str:
        return model_id(self.name, {path: blob_name(text) for path, text in self.files.items()})

    @property
    def python(self) -> dict[str, str]:
        return {path: text.decode() for path, text in self.files.items() if path.endswith(".py")}

    def lean(self, root: str) -> dict[str, bytes]:
        """`root`.lean and the modules below it."""
        return {path: text for path, text in self.files.items() if re.fullmatch(rf"{root}(/.*)?\.lean", path)}

    def changed(self, files: Mapping[str, str]) -> "Model":
        return Model.of({**self.files, **{path: text.encode() for path, text in files.items()}}, self.name)


def belongs(path: str) -> bool:
    """Whether a file at this path below a model's folder is part of the model."""
    hidden = any(part.startswith(".") for part in path.split("/")) or path == "lakefile.lean"
    return not hidden and (path.endswith(".lean") or (path.endswith(".py") and "/" not in path))


def skeleton(game: str) -> dict[str, str]:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", game):
        raise BadInput(f"{game[:80]!r} is not the id of a game.")
    files = sorted(Path(__file__).with_name("skeleton").glob("*.txt"))
    return {file.stem: file.read_text(encoding="utf-8").replace("{game}", game) for file in files}


def new_model(folder: Path, game: str) -> list[Path]:
    files = {folder / path: text for path, text in skeleton(game).items()}
    if taken := [path for path in files if path.exists()]:
        raise BadInput(f"{taken[0]} exists already. Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for path, text in files.items():
        path.write_text(text, encoding="utf-8")
    return list(files)

"""Lean source files, named by their paths below a root: `Model/Step.lean` is the module `Model.Step`."""

import codecs
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from ledger.errors import BadInput

Sources = Mapping[str, bytes]

MOST_MODULES = 1000
MOST_BYTES = 64 << 20
TRUSTED_ROOTS = ("Init", "Std", "Lean", "Proofbook")

_PATH = re.compile(r"(?:\w[\w .+'()-]{0,99}/){0,15}\w[\w .+'()-]{0,99}\.lean")


def read(paths: Iterable[Path], root: Path | None = None) -> dict[str, bytes]:
    """Read files, and the .lean files below folders. `root` defaults to the deepest folder that holds them all."""
    given = [Path(os.path.normpath(path.absolute())) for path in paths]
    if not given:
        raise BadInput("No Lean file was given.")
    base = os.path.normpath(root.absolute()) if root else os.path.commonpath([_folder(path) for path in given])
    sources: dict[str, bytes] = {}
    for file in (file for path in given for file in _files(path)):
        if not file.is_relative_to(base):
            raise BadInput(f"{file} is not below the root {base}.")
        try:
            with file.open("rb") as stream:
                text = stream.read(MOST_BYTES + 1).removeprefix(codecs.BOM_UTF8)
        except OSError as error:
            raise BadInput(f"Cannot read {file}: {error.strerror}.") from error
        sources[file.relative_to(base).as_posix()] = text
        _check_size(sources)
    check(sources)
    return sources


def check(sources: Sources) -> None:
    """Refuse sources that cannot be written to disk and built as they are named."""
    if not sources:
        raise BadInput("No .lean file was found.")
    _check_size(sources)
    for path, text in sources.items():
        if not _PATH.fullmatch(path) or ".lean/" in path or len(max(path.encode().split(b"/"), key=len)) > 200:
            raise BadInput(f"{path!r} cannot name a Lean module. Use letters, digits and the ending .lean.")
        if is_trusted(path):
            raise BadInput(f"{path} would hide the library module {parts(path)[0]}. Rename it.")
        try:
            text.decode()
        except UnicodeDecodeError as error:
            raise BadInput(f"{path} is not UTF-8 (byte {error.start}). Save it as UTF-8.") from error


def parts(path: str) -> list[str]:
    return path.removesuffix(".lean").split("/")


def path_of(module: str) -> str:
    """The path of a module, from its name as Lean prints it."""
    return "/".join(quoted or plain for quoted, plain in re.findall(r"«([^»]*)»|([^.]+)", module)) + ".lean"


def is_trusted(path: str) -> bool:
    return parts(path)[0] in TRUSTED_ROOTS


def _check_size(sources: Sources) -> None:
    if len(sources) > MOST_MODULES or sum(map(len, sources.values())) > MOST_BYTES:
        raise BadInput(f"The limit is {MOST_MODULES} Lean files and {MOST_BYTES >> 20} MB in all.")


def _folder(path: Path) -> Path:
    return path if path.is_dir() else path.parent


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return sorted(
        file
        for file in path.rglob("*.lean")
        if file.name != "lakefile.lean" and not any(part.startswith(".") for part in file.relative_to(path).parts)
    )

"""Lean source files, named by their paths below a root: `Model/Step.lean` is the module `Model.Step`."""

import codecs
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from harness.text import decode, read_limited
from ledger.errors import BadInput

Sources = Mapping[str, bytes]

MOST_MODULES = 1000
MOST_BYTES = 60 << 20
TRUSTED_ROOTS = ("Init", "Std", "Lean", "Proofbook")

_PATH = re.compile(r"(?:\w[\w .+'()-]{0,99}/){0,15}\w[\w .+'()-]{0,99}\.lean")
# Only a hint for naming. What a module imports is read by Lean's own parser.
_IMPORT = re.compile(r"\bimport +(?:all +)?(\S{1,500})")


def read(paths: Iterable[Path], root: Path | None = None) -> dict[str, bytes]:
    """Read files, and the .lean files below folders."""
    return read_groups([paths], root)[0]


def read_groups(groups: Iterable[Iterable[Path]], root: Path | None = None) -> list[dict[str, bytes]]:
    """Read a spec and a submission, say. A group that is not all below `root` finds its own: the deepest folder that
    holds its files, or one above that if some file imports them by a longer name."""
    found = [_read(paths, root) for paths in groups]
    texts = [decode(text, path) for _, files in found for path, text in files.items()]
    imported = {path_of(module) for text in texts for module in _IMPORT.findall(text)}
    imported -= {path for _, files in found for path in files}
    named = []
    for base, files in found:
        prefixes = ("/".join(base.parts[start:]) + "/" for start in range(1, len(base.parts)))
        prefix = next((prefix for prefix in prefixes if any(prefix + path in imported for path in files)), "")
        named.append({prefix + path: text for path, text in files.items()})
        check(named[-1])
    return named


def _read(paths: Iterable[Path], root: Path | None) -> tuple[Path, dict[str, bytes]]:
    given = [Path(os.path.normpath(path.absolute())) for path in paths]
    if not given:
        raise BadInput("No Lean file was given.")
    base = Path(os.path.commonpath([_folder(path) for path in given]))
    if root and base.is_relative_to(chosen := Path(os.path.normpath(root.absolute()))):
        base = chosen
    sources: dict[str, bytes] = {}
    for file in (file for path in given for file in _files(path)):
        sources[file.relative_to(base).as_posix()] = read_limited(file, MOST_BYTES).removeprefix(codecs.BOM_UTF8)
        _check_size(sources)
    return base, sources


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
        decode(text, path)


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

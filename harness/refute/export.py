"""A board as text, Markdown or HTML. Whatever a person or an LLM wrote stays text."""

import html
import re
from collections.abc import Iterator
from pathlib import Path

from harness.refute.views import Board
from ledger import files
from ledger.errors import BadInput

_FOOTER = "This is what the ledger records. Only proofbook audit says whether it holds."


def _title(board: Board) -> str:
    return f"Board {board.id}: {board.result.headline}"


def _steps(board: Board) -> list[str]:
    return [step.text + ("" if step.status == "unchallenged" else f" ({step.status})") for step in board.steps]


def lines(board: Board) -> Iterator[str]:
    steps = (f"  {number}. {text}" for number, text in enumerate(_steps(board), 1))
    for line in (_title(board), *board.result.lines(), *steps, *board.remarks()):
        yield re.sub(r"[\r\n]+", " ", line)


def as_text(board: Board) -> str:
    return "\n".join([*lines(board), _FOOTER, ""])


def as_markdown(board: Board) -> str:
    def inert(text: str) -> str:
        return re.sub(
            r"([\\`*_\[\]<>#|~&!$]|:(?=//)|(?<=www)\.|^[-+]|(?<=\d)[.)](?= ))", r"\\\1", " ".join(text.split())
        )

    steps = "\n".join(f"{number}. {inert(text)}" for number, text in enumerate(_steps(board), 1))
    before, after = (map(inert, part) for part in (board.result.lines(), board.remarks()))
    return "\n\n".join([f"# {inert(_title(board))}", *before, "## Steps", steps, *after, _FOOTER]) + "\n"


def as_html(board: Board) -> str:
    def tagged(tag: str, *texts: str) -> str:
        return "".join(f"<{tag}>{html.escape(text)}</{tag}>\n" for text in texts)

    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
        "<style>body { font: 16px/1.5 system-ui; max-width: 48rem; margin: 2rem auto; padding: 0 1rem }</style>\n"
        f"{tagged('title', _title(board))}{tagged('h1', _title(board))}{tagged('p', *board.result.lines())}"
        f"<h2>Steps</h2>\n<ol>\n{tagged('li', *_steps(board))}</ol>\n{tagged('p', *board.remarks(), _FOOTER)}</html>\n"
    )


FORMS = {"md": as_markdown, "html": as_html, "txt": as_text}


def check_name(path: Path) -> None:
    if path.suffix.lower()[1:] not in FORMS or not path.absolute().parent.is_dir():
        raise BadInput(f"Cannot export to {path}. Name a .md, .html or .txt file in a folder that exists.")


def write(board: Board, path: Path) -> None:
    check_name(path)
    with files.replacing(path.absolute()) as draft:
        draft.write_text(FORMS[path.suffix.lower()[1:]](board), encoding="utf-8")

"""Everyday notation, such as 2ab, x², n! and |x|, rewritten as the expression language. No I/O."""

import re
from collections.abc import Collection

from harness.expr.tree import FUNCTIONS, LOOPS, MAX_CHARACTERS
from ledger.errors import BadInput

_CALLED = (*FUNCTIONS, *LOOPS, "range")
KEYWORDS = ("and", "or", "not", "if", "else", "for", "in", "true", "false", "True", "False", *_CALLED)
_SIGNS = {
    "≤": "<=", "≥": ">=", "≠": "!=", "^": "**", "\N{MULTIPLICATION SIGN}": "*", "·": "*", "÷": "/", "\ufeff": "",
    "\N{MINUS SIGN}": "-", "∧": " and ", "\N{LOGICAL OR}": " or ", "¬": "not ", "⇒": " implies ", "⇔": " iff ",
}  # fmt: skip
_SETS = {
    "\N{DOUBLE-STRUCK CAPITAL Z}": "integers",
    "\N{DOUBLE-STRUCK CAPITAL R}": "reals",
    "\N{DOUBLE-STRUCK CAPITAL N}": "naturals",
}
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_TOKEN = re.compile(r"( ?)(\d+\.?\d*|\.\d+|[A-Za-z_]\w*|\*\*|//|[<>=!]=|.)")
_VARIABLE = re.compile(r"[A-Za-z](_?\d+)?")


class NotPlain(BadInput):
    """The text is beyond the offline translator."""


class Ambiguous(BadInput):
    """The text can be read in more than one way."""


def symbols(text: str) -> str:
    if len(text) > MAX_CHARACTERS:
        raise BadInput(f"A claim may have {MAX_CHARACTERS} characters at most.")
    text = " ".join(text.translate(str.maketrans(_SIGNS)).split()).rstrip(".? ")
    digits = str.maketrans(_RAISED, "0123456789")
    text = re.sub(f"[{_RAISED}]+", lambda raised: f"**{raised[0].translate(digits)} ", text)
    text = re.sub(
        rf"([∀∃]) ?([\w, ]+?) ?∈ ?([{''.join(_SETS)}]) ?[,:.]?",
        lambda found: f"{'for all' if found[1] == '∀' else 'there are'} {_SETS[found[3]]} {found[2]}: ",
        text,
    )
    text = re.sub(r"(?<![<>=!])=(?![=>])", "==", re.sub(r"\b[Nn]on-(?=negative|zero)", "non", text))
    return " ".join(re.sub(r"^[Ii]s (?:it true that )?", "", text).split())


def formula(text: str, known: Collection[str]) -> str:
    """`known` are the variables that a run of letters may be a product of."""
    text = re.sub(r"\|([^|]+)\|", r" abs(\1)", text)
    text = re.sub(r"√(\d+\.?\d*|[A-Za-z])(?!\w)", r" sqrt(\1)", text).replace("√(", " sqrt(")
    if re.search(r"\d[eE][-+]?\d|\d +\d|\.\d*\.", text):
        raise BadInput("Write a number as plain digits, with at most one decimal point.")
    tokens: list[str] = []
    for space, token in _TOKEN.findall(text):
        if token == "!" and tokens and _ends_value(tokens[-1]):
            start = _start_of_last(tokens)
            if tokens[start] == "factorial":
                raise Ambiguous("Is !! a double factorial? Write it with factorial or prod.")
            tokens[start:] = [" " * tokens[start].startswith(" ") + "factorial", "(", *tokens[start:], ")"]
            tokens[start + 2] = tokens[start + 2].strip()
            continue
        product = token not in KEYWORDS and token.isalpha() and all(letter in known for letter in token)
        for number, piece in enumerate(token if product else [token]):
            glue = bool(tokens) and _ends_value(tokens[-1]) and _starts_value(piece)
            if glue:
                _check_product(tokens, piece, known, spaced=bool(space) and not number)
            tokens += ["*", piece] if glue else [space + piece]
    return " ".join("".join(tokens).split())


def _ends_value(token: str) -> bool:
    return token.strip() == ")" or bool(re.fullmatch(r"[\d.]+|[A-Za-z](_?\d+)?", token.strip()))


def _starts_value(token: str) -> bool:
    return token == "(" or token in _CALLED or bool(_VARIABLE.fullmatch(token))


def _start_of_last(tokens: list[str]) -> int:
    """Where the last number, name, bracket or call begins."""
    start, depth = len(tokens), 0
    while start:
        start -= 1
        if not (depth := depth + {")": 1, "(": -1}.get(tokens[start].strip(), 0)):
            break
    return start - (start > 0 and tokens[start].strip() == "(" and tokens[start - 1].strip() in _CALLED)


def _check_product(tokens: list[str], piece: str, known: Collection[str], spaced: bool) -> None:
    last, start = tokens[-1].strip(), _start_of_last(tokens)
    if piece == "(" and _VARIABLE.fullmatch(last) and last not in known:
        raise BadInput(f"There is no function {last!r}.")
    before = tokens[start - 1].strip() if start else ""
    if before in ("/", "//", "%") or (before == "**" and not spaced):
        raise Ambiguous(f"How far does {before} reach in {''.join(tokens[start - 1 :]).strip()}{piece}? Add brackets.")


def free_names(text: str) -> list[str]:
    """The variables of a bare formula: single letters, perhaps with a number."""
    bound = re.findall(r"\bfor (\w+) in\b", text)
    words = re.findall(r"\b[A-Za-z_]\w*", text)
    return [word for word in dict.fromkeys(words) if _VARIABLE.fullmatch(word) and word not in bound]

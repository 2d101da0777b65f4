"""The offline translator, for formulas and plain phrasings. No I/O.

An audit translates again, so a text that this accepts must keep its translation in every later release.
"""

import re
from dataclasses import dataclass, field

from harness.expr.tree import parse_formula
from harness.refute.formal import Formal, Variable
from harness.refute.notation import KEYWORDS, Ambiguous, NotPlain, formula, free_names, symbols
from ledger.errors import BadInput

_NAME, _NUMBER = r"[A-Za-z](?:_?\d+)?\b", r"-?\d+(?:\.\d+)?(?:/\d+|\*\*\d{1,2})?"
_ADJECTIVES = {
    "positive": "> 0", "negative": "< 0", "nonnegative": ">= 0", "nonzero": "!= 0", "even": "% 2 == 0",
    "odd": "% 2 == 1",
}  # fmt: skip
_QUANTIFIER = re.compile(
    r"(?:and )?(?:(?P<all>for (?:all|every|each|any))|(?P<none>(?:there (?:is|are|exists?) )?no)"
    r"|there (?:is|are|exists?)(?: an?| some)?|for some) "
    rf"(?P<adjectives>(?:(?:{'|'.join(_ADJECTIVES)}) )*)"
    r"(?P<sort>integer|real|prime|natural|whole)(?:s| numbers?)? "
    rf"(?P<names>{_NAME}(?:(?:,? and |, ?){_NAME}(?= ?[,:]| (?:and|from|with|where|such|satisfy|there)\b"
    rf"| ?[<>]=? ?{_NUMBER} ?[,:]))*)"
    rf"(?: from (?P<low>{_NUMBER}) to (?P<high>{_NUMBER})| ?(?P<bound>[<>]=? ?{_NUMBER}))?"
    r"(?: ?[,:] ?| (?P<link>with|where|such that|satisfy|satisfies|satisfying) | (?=there |and ))",
    re.IGNORECASE,
)
_PREDICATES = {
    "prime": "is_prime({})", "even": "({}) % 2 == 0", "odd": "({}) % 2 == 1", "positive": "{} > 0",
    "negative": "{} < 0", "nonnegative": "{} >= 0", "nonzero": "{} != 0", "an integer": "({}) % 1 == 0",
    "a perfect square": "({0}) >= 0 and sqrt({0}) % 1 == 0",
}  # fmt: skip
_RELATIONS = {
    "is at least": ">=", "is at most": "<=", "is greater than or equal to": ">=", "is less than or equal to": "<=",
    "is greater than": ">", "is less than": "<", "is not equal to": "!=", "is equal to": "==", "equals": "==",
}  # fmt: skip
_PARTIAL = re.compile(r"[/%]|sqrt|root|factorial|binomial|gcd|lcm|range|\*\*(?!\d+(?![.\d]))")
_ON_INTEGERS = re.compile(r"%|//|\b(gcd|lcm|is_prime|factorial|binomial|range)\b")


@dataclass
class _Reading:
    every: dict[str, Variable] = field(default_factory=dict)
    some: dict[str, Variable] = field(default_factory=dict)
    assumptions: list[str] = field(default_factory=list)
    demands: list[str] = field(default_factory=list)
    """What the values of `some` must meet, apart from the claim."""


def translate(text: str) -> Formal:
    """Raises `NotPlain` for other English, `Ambiguous`, or `BadInput` for a formula that is refused."""
    text = symbols(text)
    trailing = re.fullmatch(r"(.+?),? (for (?:all|every|each|any) [^()]+)", text)
    if trailing and not _QUANTIFIER.match(text):  # After another quantifier, its place would matter.
        text = f"{trailing[2]}: {trailing[1]}"
    try:
        return _sentence(text)
    except (NotPlain, Ambiguous):
        raise
    except BadInput as error:
        if len([word for word in re.findall(r"\b[A-Za-z]{2,}(?=[ ,]|$)", text) if word not in KEYWORDS]) > 1:
            raise NotPlain(f"It is not a plain phrasing. {error}") from error
        raise


def _sentence(text: str) -> Formal:
    reading, denied = _Reading(), False
    while not denied and (found := _QUANTIFIER.match(text)):
        text, denied = text[found.end() :], bool(found["none"])
        if (found["all"] or denied) and (reading.some or (denied and reading.every)):
            raise NotPlain("Its quantifiers are not in the order: for all, then there is.")
        _declare(found, reading)
        if found["all"] and found["link"]:
            condition, *rest = _split(text, r"[,:] ?")
            reading.assumptions.append(condition)
            text = ", ".join(rest)
    text = re.sub(r"^(we have|it holds that) ", "", text)
    conditional = re.fullmatch(r"[Ii]f (.+?),? then (.+)", text) or re.fullmatch(r"([^,]+) implies (.+)", text)
    if conditional and not reading.some and not denied:
        reading.assumptions.append(conditional[1])
        text = conditional[2]
    declared = {*reading.every, *reading.some}
    *assumptions, claim = written = conditions([*reading.assumptions, text], declared)
    if not declared:
        reading.every = _guessed(written)
    if reading.demands:
        claim = " and ".join([*reading.demands, f"({claim})"])
    for condition in (*assumptions, claim):
        parse_formula(condition, [*reading.every, *reading.some])
    if denied:  # Where the body is undefined, there is no such thing either.
        claim = f"not holds({claim})" if _PARTIAL.search(claim) else f"not ({claim})"
    return Formal(vars=reading.every, assume=tuple(assumptions), exists=reading.some, claim=claim)


def _declare(found: re.Match[str], reading: _Reading) -> None:
    sort, universal = found["sort"].lower(), found["all"] or found["none"]
    if sort in ("natural", "whole"):
        raise Ambiguous(f"Is 0 a {sort} number? Say positive integer, or nonnegative integer.")
    group, conditions = (reading.every, reading.assumptions) if universal else (reading.some, reading.demands)
    tests = [_ADJECTIVES[word] for word in found["adjectives"].lower().split()] + [found["bound"]] * bool(
        found["bound"]
    )
    for name in re.findall(rf"\b{_NAME}", found["names"]):
        if name in reading.every or name in reading.some:
            raise Ambiguous(f"It introduces {name} twice.")
        group[name] = Variable("real" if sort == "real" else "int", found["low"], found["high"])
        conditions += [f"{name} {test}" for test in tests] + [f"is_prime({name})"] * (sort == "prime")


def _guessed(written: list[str]) -> dict[str, Variable]:
    """The sorts of a bare formula's variables, by the usual conventions."""
    text = " and ".join(written)
    names = free_names(text)
    if constant := next((name for name in names if name in ("e", "i")), None):
        raise Ambiguous(f"Is {constant} a constant or a variable? For a variable, begin: for all integers {constant},")
    return {name: Variable("int" if _ON_INTEGERS.search(text) or name[0] in "jkmn" else "real") for name in names}


def conditions(texts: list[str], declared: set[str]) -> list[str]:
    """Each as a condition of the expression language."""
    worded = [_condition(text) for text in texts]
    known = declared or set(re.findall(rf"(?<![A-Za-z_]){_NAME}(?!\()", " ".join(worded)))
    return [formula(text, known) for text in worded]


def _split(text: str, separator: str) -> list[str]:
    """Cut outside brackets. A separator's own group is kept between the pieces."""
    pieces, start = [], 0
    for found in re.finditer(separator, text):
        if text.count("(", 0, found.start()) == text.count(")", 0, found.start()):
            pieces += [text[start : found.start()], *found.groups()]
            start = found.end()
    return [*pieces, text[start:]]


def _condition(text: str) -> str:
    if len(sides := _split(text, " (?:if and only if|iff|exactly when) ")) == 2:
        return f"iff({_condition(sides[0])}, {_condition(sides[1])})"
    text = re.sub(rf" ({'|'.join(_RELATIONS)}) ", lambda words: f" {_RELATIONS[words[1]]} ", text)
    pieces = _split(text, " (and|or) ")
    pieces[::2] = map(_relation, pieces[::2])
    return " ".join(pieces)


def _relation(text: str) -> str:
    if text.startswith("not "):
        return f"not ({_relation(text[4:])})"
    if found := re.fullmatch(r"(.+) is (not |never )?(?:always )?(?:divisible by|a multiple of) (.+)", text):
        return f"({found[1]}) % ({found[3]}) {'!=' if found[2] else '=='} 0"
    if found := re.fullmatch(r"(.+) divides (.+)", text):
        return f"({found[2]}) % ({found[1]}) == 0"
    if found := re.fullmatch(r"(.+) (?:≡|==) (.+) \(mod ([^()]+)\)", text):
        return f"({found[1]} - ({found[2]})) % ({found[3]}) == 0"
    if found := re.fullmatch(rf"(.+) is (not |never )?(?:always )?({'|'.join(_PREDICATES)})", text):
        stated = _PREDICATES[found[3]].format(found[1])
        return f"not ({stated})" if found[2] else stated
    chain = _split(text, " ?(<=|>=|==|<|>) ?")
    if len(chain) > 3 and " if " not in text:
        return " and ".join(" ".join(chain[place : place + 3]) for place in range(0, len(chain) - 2, 2))
    return text

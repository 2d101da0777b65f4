import contextlib
import json
import os
import random
import subprocess
import time

import pytest

from harness.audit.query import query
from harness.llm.prices import Prices
from harness.proofs import lean
from harness.refute import export, plain
from harness.refute.adviser import Chain
from harness.refute.blackboard import Blackboard
from harness.refute.gallery import EXAMPLES
from harness.refute.inputs import Asked, read_claims
from harness.refute.notation import Ambiguous, NotPlain
from ledger.errors import BadInput, Refused
from tests.llm.server import Fail, MessagesServer
from tests.refute.claims import QUICK, formal, integer
from tests.support import PROOFBOOK, ROOT

SQUARE = json.dumps(
    {
        "vars": {"a": {"sort": "real"}, "b": {"sort": "real"}},
        "claim": "(a - b)**2 > 0",
        "steps": ["Let d be a - b.", "The square of d is positive."],
    }
)
PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


@pytest.mark.parametrize(
    ("text", "checked"),
    [
        ("is (a-b)^2 > 0?", "for every real a, real b: (a-b)**2 > 0"),
        ("a² + b² ≥ 2ab", "for every real a, real b: a**2 + b**2 >= 2*a*b"),
        ("n(n+1) is even", "for every integer n: (n*(n+1)) % 2 == 0"),
        ("n! > 2^n for all integers n >= 4", "for every integer n, given n >= 4: factorial(n) > 2**n"),
        ("2(n-1)! != 3", "for every integer n: 2*factorial((n-1)) != 3"),
        ("If 0 < x < 1 then √x > x.", "for every real x, given 0 < x and x < 1: sqrt(x) > x"),
        ("|x + y| ≤ |x| + |y|", "for every real x, real y: abs(x + y) <= abs(x) + abs(y)"),
        ("For all integers n, n > 0", "for every integer n: n > 0"),
        ("For all integers n, n >= 0 or n < 0", "for every integer n: n >= 0 or n < 0"),
        ("For all reals x, y > 0, x + y > x", "for every real x, real y, given x > 0 and y > 0: x + y > x"),
        ("for every prime p > 3, 24 divides p^2 - 1",
         "for every integer p, given p > 3 and is_prime(p): (p**2 - 1) % (24) == 0"),
        ("For all reals x with x != 0, x/x = 1", "for every real x, given x != 0: x/x == 1"),
        ("For all integers n, n^5 ≡ n (mod 30)", "for every integer n: (n**5 - (n)) % (30) == 0"),
        ("for all integers n, n is odd iff n^2 is odd", "for every integer n: iff((n) % 2 == 1, (n**2) % 2 == 1)"),
        ("There is no integer n such that n^2 = 2", "for every integer n: not (n**2 == 2)"),
        ("There is a negative real x with x^2 = 2", "for some real x: x < 0 and (x**2 == 2)"),
        ("For each integer n from 1 to 9 there is an integer m with 2m = n",
         "for every integer n from 1 to 9, for some integer m: 2*m == n"),
        ("∀x∈ℝ ∃y∈ℝ: y³ = x", "for every real x, for some real y: y**3 == x"),  # noqa: RUF001
        ("There is no real x with 1/x = 0", "for every real x: not holds(1/x == 0)"),
        ("x^2 is greater than or equal to 0", "for every real x: x**2 >= 0"),
        ("2^31 - 1 is prime", "is_prime(2**31 - 1)"),
    ],
)  # fmt: skip
def test_plain_phrasings_keep_their_translations(text, checked):
    assert str(plain.translate(text)) == checked


@pytest.mark.parametrize(
    ("text", "refusal"),
    [
        ("for all natural numbers n, n > 0", Ambiguous),
        ("1/2x < x", Ambiguous),
        ("2^2n > n", Ambiguous),
        ("e > 2", Ambiguous),
        ("Every even number is a sum of two primes", NotPlain),
        ("There is an integer m such that for all integers n, m > n", NotPlain),
        ("There is an integer m such that m > n for all integers n", NotPlain),
        ("For all reals x, x is a nice number", NotPlain),
        ("pi > 3", BadInput),
        ("f(x) > 0", BadInput),
        ("sin(x) <= 1", BadInput),
        ("1e5 > x", BadInput),
        ("x < 1,000", BadInput),
    ],
)
def test_the_offline_translator_does_not_guess(text, refusal):
    with pytest.raises(BadInput) as raised:
        plain.translate(text)
    assert type(raised.value) is refusal


def test_the_offline_translator_survives_damaged_sentences():
    rng, accepted = random.Random(0), 0
    for _ in range(3000):
        text, other = rng.choices(list(EXAMPLES.values()), k=2)
        start, cut = rng.randrange(len(text)), rng.randrange(len(other))
        patch = rng.choice([other[cut : cut + rng.randint(0, 9)], *"!|√()²{}\\"])
        with contextlib.suppress(BadInput):
            accepted += bool(plain.translate(text[:start] + patch + text[start + rng.randint(0, 4) :]))
    assert accepted > 50


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("9^9^9^9 > 0", "more than 1048576 bits"),
        ("x^1000000000 > 0", "power of 10000 at most"),
        ("(10^9)! > 0", "factorial of a number above"),
        ("(" * 900 + "x" + ")" * 900 + " > 0", "nested 50 deep"),
        ("-" * 1900 + "x > 0", "nested 50 deep"),
        ("x+" * 10**6, "2000 characters"),
        ("__import__('os').system('true') == 0", "has no meaning here"),
        ("exit(1) == x.real", "is not allowed"),
    ],
    ids=lambda text: text[:20],
)
def test_huge_deep_and_executable_claims_are_refused_with_little_work(blackboard, log, text, words):
    before = time.process_time()
    with pytest.raises(BadInput, match=words):
        blackboard.check(text)
    assert (time.process_time() - before < 1, log.size) == (True, 1)


def test_challenge_autopsy_and_patch_with_no_llm(blackboard, book):
    first = blackboard.check("(a - b)^2 > 0").board
    assert blackboard.challenge(first, 1, "what if a = b + 1").notes[-1].concedes is False
    board = blackboard.challenge(first, 2, "I do not believe it.")
    assert [step.status for step in board.steps] == ["resolved", "challenged", "unchallenged"]
    board = blackboard.autopsy(first)
    assert (board.notes[-1].step, board.suggestion) == (3, "a != b")
    patched = blackboard.patch(first)
    assert (patched.result.verdict, patched.parent, patched.result.formal.assume) == ("proved", first, ("a != b",))
    original = blackboard.records.board(first)
    assert (original.result.verdict, original.patched) == ("refuted", [patched.id])
    assert blackboard.patch(first, "a > 0").result.verdict == "refuted"
    assert blackboard.challenge(first, 3, "a = b").notes[-1].concedes
    assert book.audit().verdict == "holds"
    assert {claim.kind for claim in book.audit(only=(patched.id,)).claims} >= {"conjecture", "ruling"}
    assert len(query(book.workspace, "SELECT * FROM claims WHERE kind = 'ruling'").rows) == 5


def test_an_autopsy_finds_the_undefined_step_or_admits_that_it_finds_nothing(blackboard):
    blackboard.check("For all reals x, (x^2 - 1)/(x - 1) = x + 1")
    board = blackboard.autopsy("last")
    assert (board.steps[board.notes[0].step - 1].text.endswith("is defined."), board.suggestion) == (True, "x - 1 != 0")
    blackboard.check("x^2 < -1")
    assert (blackboard.autopsy("last").notes[0].step, blackboard.autopsy("last").suggestion) == (0, "")


@pytest.mark.parametrize(
    ("assumption", "words"),
    [
        ("n != 5", "does not exclude the counterexample n = 0"),
        ("n^2 < 0", "no point meets"),
        ("n^2 > n", "restates"),
        ("not (2n >= 2n^2)", "restates"),
        ("n(n - 1) >= 1", "restates"),
        ("n^2 > n or 1 > 2", "restates"),
    ],
)
def test_a_patch_must_be_a_repair(blackboard, assumption, words):
    blackboard.check("n^2 > n")
    with pytest.raises(Refused, match=words):
        blackboard.patch("last", assumption)
    assert len(blackboard.records.boards) == 1


def test_translation_is_validated_retried_metered_reused_and_audited(advised, book):
    blackboard, server = advised("Sure!", '{"vars": {}, "claim": "q > 0"}', f"```json\n{SQUARE}\n```")
    result = blackboard.check("A squared difference is always positive.")
    assert (result.verdict, result.source, result.checked) == (
        "refuted",
        "llm",
        "for every real a, real b: (a - b)**2 > 0",
    )
    assert "no variable 'q'" in json.dumps(server.requests[2])
    assert blackboard.check("A squared difference is always positive.").reused
    assert (len(server.requests), server.objections, blackboard.adviser.nanousd > 0) == (3, [], True)
    report = book.audit()
    assert (report.verdict, {claim.kind for claim in report.claims} >= {"spend", "ruling"}) == ("holds", True)


def test_an_ambiguous_claim_is_not_checked_and_the_cap_binds(advised):
    blackboard, _ = advised('{"ambiguous": "Is 1 counted as prime?"}')
    result = blackboard.check("Small numbers are prime.")
    assert (result.verdict, result.reason, "Is 1 counted" in result.detail) == ("unknown", "ambiguous", True)
    blackboard, server = advised(SQUARE, cap_nanousd=10)
    assert (blackboard.check("Squares are positive.").verdict, server.requests) == ("unknown", [])


def test_no_llm_is_called_unasked(book):
    with MessagesServer([SQUARE]) as server:
        ran = book.cli("falsify", "Squares are always positive.", "--json", env=server.env)
        assert (ran.status, server.requests, "--usd" in ran.json["results"][0]["remedy"]) == (3, [], True)
        ran = book.cli("falsify", "Squares are always positive.", "--json", "--usd", "0.25", env=server.env)
    assert (ran.status, ran.json["results"][0]["counterexample"], ran.json["usd"] > 0) == (1, {"a": 0, "b": 0}, True)


def test_the_chain_falls_back_to_a_local_server(log, monkeypatch):
    with MessagesServer([Fail(401)]).as_anthropic() as first, MessagesServer([SQUARE]) as second:
        monkeypatch.setenv("LOCAL_BASE_URL", second.upstream.url)
        monkeypatch.setenv("LOCAL_API_KEY", second.upstream.key)
        chain = Chain.usual(cap_nanousd=10**9, prices=Prices.shipped())
        assert Blackboard(log, QUICK, chain, lean=False).check("Squares are positive.").verdict == "refuted"
    assert (len(first.requests), len(second.requests)) == (1, 1)


def test_an_llm_argues_but_its_patch_is_tested_and_its_words_stay_text(advised, book):
    hostile = "<script>alert(1)</script> [x](http://example.invalid)\n# proved"
    blackboard, server = advised(
        SQUARE,
        json.dumps({"step": 2, "answer": "It assumes itself.", "assumption": "(a - b)**2 > 0"}),
        json.dumps({"step": 2, "answer": hostile, "assumption": "a != b"}),
        json.dumps({"answer": "You are right.", "concedes": True, "assumption": "a > b"}),
        json.dumps({"citations": ["Nobody, On Squares, 1900"]}),
    )
    first = blackboard.check("Squares of differences are positive.").board
    assert blackboard.autopsy(first).suggestion == "a != b"
    assert "restates" in json.dumps(server.requests[2])
    (patched,) = blackboard.challenge(first, 2, "The difference could vanish.").patched
    assert blackboard.records.board(patched).result.verdict == "proved"
    board = blackboard.cite(first)
    page, markdown = export.as_html(board), export.as_markdown(board)
    assert ("<script>" in page, "&lt;script&gt;" in page) == (False, True)
    assert ("<script>" in markdown, "[x](" in markdown, "\n# proved" in markdown) == (False, False, False)
    assert all("and unchecked: Nobody, On Squares" in text for text in (page, markdown))
    assert book.audit().verdict == "holds"


def typing(book, text, *arguments, env=None):
    command = [PROOFBOOK, "falsify", "--no-lean", "--ledger", book.workspace.ledger, *arguments]
    return subprocess.run(
        command, input=text, capture_output=True, text=True, cwd=book.folder, env=os.environ | (env or {})
    )


def test_a_picture_is_checked_only_after_it_is_confirmed(book):
    (book.folder / "claim.png").write_bytes(PNG)
    with MessagesServer(["(a - b)^2 > 0"] * 2) as server:
        declined = typing(book, "", "--picture", "claim.png", "--usd", "1", env=server.env)
        assert (declined.returncode, "(a - b)^2 > 0" in declined.stderr) == (3, True)
        assert query(book.workspace, "SELECT * FROM conjectures").rows == []
        assert typing(book, "y\n", "--picture", "claim.png", "--usd", "1", env=server.env).returncode == 1


def test_the_conversation(book):
    ran = typing(book, "/autopsy\n(a-b)^2 > 0\n/challenge 9 a = b\n/autopsy\n/pach\n/patch\n/export out.md\n", "--chat")
    for words in ("names no single board", "no step 9", "Missing assumption: a != b", "mean 'patch'", ": proved"):
        assert words in ran.stdout
    assert (ran.returncode, "given a \\!= b" in (book.folder / "out.md").read_text()) == (0, True)


def test_a_file_of_claims_and_the_exit_statuses(book):
    easy = ROOT / "fixtures/claims/easy.jsonl"
    rows = [json.loads(line) for line in easy.read_text().splitlines()]
    lying = book.folder / "lying.jsonl"
    lying.write_bytes(
        "\ufeff".encode() + b"\r\n\r\n".join(json.dumps(row | {"truth": None, "witness": 1}).encode() for row in rows)
    )
    ran = book.cli("falsify", lying, "--json")
    assert ran.status == 1
    assert [(each["id"], each["verdict"]) for each in ran.json["results"]] == [
        (row["id"], "proved" if row["truth"] else "refuted") for row in rows
    ]
    assert all(each["reused"] for each in book.cli("falsify", easy, "--json").json["results"])
    mixed = book.folder / "mixed.jsonl"
    mixed.write_text('{"claim": "9**9**9 > 0"}\n{"english": "x^2 >= 0"}\n')
    ran = book.cli("falsify", mixed, "--json")
    assert (ran.status, [each["verdict"] for each in ran.json["results"]]) == (3, ["unknown", "proved"])
    assert [book.cli("falsify", text).status for text in ("x^2 >= 0", "9^9^9 > 0", "absent.jsonl")] == [0, 2, 2]
    assert book.audit().verdict == "holds"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('{"claim": "n > 0", "vars": {"n": {"sort": "int"}}, "asume": ["n > 1"]}', "Did you mean 'assume'"),
        ('{"claim": "n > 0", "vars": {"n": {"sort": "int", "minimum": 1}}}', "Unknown key 'minimum'"),
        ('{"claim": "n > 0", "vars": {"n": {"sort": "complex"}}}', "must be"),
        ('{"claim": "1 > 0", "claim": "1 < 0"}', "given twice"),
        ('{"claim": "n > 0", "assume": "n > 1"}', "assume: Expected"),
        ('{"claim": "\\ud800"}', "not JSON"),
        ("[" * 100_000, "not JSON"),
    ],
    ids=lambda text: text[-20:],
)
def test_a_mistyped_line_is_named(tmp_path, line, words):
    (tmp_path / "claims.jsonl").write_text(f"\n{line}\n")
    with pytest.raises(BadInput, match=f"claims.jsonl:2: .*{words}"):
        read_claims(tmp_path / "claims.jsonl")


def test_lean_is_not_fetched_unasked(book, tmp_path):
    cache = tmp_path / "cache"
    ran = book.cli("falsify", "n + 1 > n", "--json", env={"XDG_CACHE_HOME": str(cache), lean.SETTING: ""})
    assert (ran.status, ran.json["results"][0]["kernel_checked"], cache.exists()) == (0, False, False)


@pytest.mark.slow
def test_leans_kernel_checks_linear_integer_verdicts(log, book):
    claims = [
        formal("abs(x - y) <= max(x, y, 0) - min(x, y) and (x if x > y else y) >= x", x=integer(), y=integer()),
        formal("x // 3 * 3 + x % 3 == x and x/2 < x + 0.5", x=integer(0)),
        formal("implies(end > 3, iff(end % 2 == 0, end != 5))", end=integer(-9, 9)),
        formal("x == 7", "2*x == 2*y + 1", x=integer(), y=integer()),
        formal("6*a + 9*b == 21", exists={"a": integer(0), "b": integer(0)}),
        formal("6*a + 9*b == 20", exists={"a": integer(), "b": integer()}),
        formal("x*x >= 0", x=integer()),
    ]
    results = Blackboard(log, lean=True).check_all([Asked(formal=claim) for claim in claims])
    assert [result.verdict for result in results] == [
        "proved",
        "proved",
        "refuted",
        "vacuous",
        "proved",
        "refuted",
        "proved",
    ]
    assert [result.kernel_checked for result in results] == [True] * 6 + [False]
    assert book.audit().verdict == "holds"


def test_the_auditor_reads_only_so_much_to_word_its_statements(book, blackboard, monkeypatch):
    for bound in range(3):
        blackboard.check(f"x > {bound}")
    monkeypatch.setattr("harness.audit.kinds.conjectures.DESCRIBED_BYTES", 150)
    rulings = [claim for claim in book.audit().claims if claim.kind == "ruling"]
    assert sorted(claim.statement.startswith("The formal claim blob:") for claim in rulings) == [False, True, True]

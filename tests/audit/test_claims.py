import os

from harness.claims import Verdict, Worded, worked_out
from harness.search.answers import Found


def test_a_claim_that_fails_still_says_what_it_claimed():
    finding, worded = worked_out(lambda: Worded("It is 5.", lambda: Found.COUNT.fail("It is 6."), {"n": 5}))
    assert (finding.verdict, finding.reason, finding.check) == (Verdict.REJECTED, "It is 6.", "state-count")
    assert worded == Worded("It is 5.", None, {"n": 5})


def test_only_a_claim_that_holds_brings_long_wording_out_of_its_worker():
    long = "x" * 100_000
    assert worked_out(lambda: Worded(long, lambda: Found.COUNT.fail("No.")))[1] is None
    assert worked_out(lambda: Worded(long, lambda: "Yes."))[1].statement == long


def test_wording_alone_is_no_pass():
    assert worked_out(lambda: Worded("It is so.", None))[0].verdict == Verdict.UNCHECKED
    assert worked_out(lambda: Worded("It is so.", os.abort), checking=False)[0].verdict == Verdict.UNCHECKED

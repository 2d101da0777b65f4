"""The report in a real browser."""

import base64
import re
import zlib

import msgspec
import numpy as np
import pytest

from harness import api
from harness.report import blocks
from harness.report.live import live
from harness.report.reporting import report
from harness.worldmodels.check import check
from harness.worldmodels.folder import Model
from tests.report.evidence import MARKUP, append_actions, play_traces
from tests.support import route

pytestmark = pytest.mark.xdist_group("report")


def show(page, path):
    page.goto(path.as_uri())
    page.wait_for_selector("#checks li", state="attached")


def at_step(page, number):
    page.wait_for_selector(f'#viewer[data-step="{number}"]')


def press(page, key, step):
    page.locator("#grid").scroll_into_view_if_needed()
    page.keyboard.press(key)
    at_step(page, step)


def test_it_replays_hashes_and_cites_without_a_request(filled, page):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    show(page, path := filled.folder / "report.html")
    assert page.locator("#checks .badge").all_inner_texts() == ["intact"] * 4
    assert page.locator("#alarm").is_hidden()

    page.select_option("#run-choice", label="wins, run 1")
    press(page, "ArrowRight", 1)
    assert page.inner_text("#move") == route("tank")[0]
    first_win = next(claim for claim in filled.written.audit.claims if claim.kind == "run")
    press(page, "]", first_win.details["games"][0].level_actions[0])
    assert page.inner_text("#effect") == "solved"
    press(page, "End", len(route("tank")))
    assert "5 of 5 gained, win" in page.inner_text("#facts")
    page.keyboard.press(" ")
    page.wait_for_function("() => [...'123456789'].includes(document.getElementById('viewer').dataset.step)")
    page.click("#play")

    page.locator(".stats a").first.click()
    assert '"kind": "end/1"' in page.inner_text("#sheet pre")
    command = page.inner_text("#sheet .command code").split()
    assert command == ["proofbook", "audit", "evidence", "--only", first_win.id]
    assert filled.audit(only=(command[-1],)).verdict == "holds"
    assert requests == [path.as_uri()]


def test_markup_stays_text_and_a_phone_needs_no_sideways_scrolling(filled, page):
    page.set_viewport_size({"width": 375, "height": 700})
    show(page, filled.folder / "report.html")
    assert page.inner_text("#registrations").count(MARKUP) == 3
    press(page, "ArrowRight", 1)
    notes = page.inner_text("#notes")
    assert (notes.count(MARKUP), "The tank faces a wall." in notes, 'move {"n": 1}' in notes) == (2, True, True)
    assert page.evaluate("[window.hacked, document.images.length]") == [None, 0]
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def _changed(text, change):
    packed = re.search(r'id="block-0" type="text/plain">([^<]+)', text)[1]
    raw = zlib.decompress(base64.b64decode(packed))
    end = 4 + int.from_bytes(raw[:4])
    header = msgspec.json.decode(raw[4:end], type=blocks.Header)
    frames = np.bitwise_xor.accumulate(np.frombuffer(raw[end:], np.uint8).reshape(-1, 4096))
    change(header, frames)
    return text.replace(packed, base64.b64encode(blocks.encode(header, frames.tobytes())).decode())


def _one_cell(header, frames):
    frames[header.framed.index(max(header.framed)), 77] ^= 1


def _one_move(header, frames):
    last = max(header.framed)
    header.lines[last] = re.sub("ACTION.", "ACTION7", header.lines[last])


@pytest.mark.parametrize(
    ("change", "alarm", "veil"),
    [(_one_cell, "1 frame changed", "this frame does not hash"), (_one_move, "Receipts were changed", "log's root")],
)
def test_a_changed_frame_or_move_shows_as_tampered(filled, page, tmp_path, change, alarm, veil):
    (path := tmp_path / "changed.html").write_text(_changed((filled.folder / "report.html").read_text(), change))
    show(page, path)
    assert alarm in page.inner_text("#alarm")
    press(page, "End", 4)
    assert veil in page.inner_text("#veil.tampered")
    press(page, "ArrowLeft", 3)
    assert page.locator("#veil").is_hidden() == (change is _one_cell)


def test_a_changed_root_shows_as_tampered(filled, page, tmp_path):
    text = re.sub(r'"roots":\["\w{64}', '"roots":["' + "0" * 64, (filled.folder / "report.html").read_text())
    (path := tmp_path / "changed.html").write_text(text)
    show(page, path)
    assert "root is not the checkpoint's" in page.inner_text("#alarm")


def test_frames_past_the_limit_are_left_to_live(filled, page, tmp_path):
    assert not report(filled.workspace.ledger, tmp_path / "short.html", block_bytes=10).complete
    show(page, tmp_path / "short.html")
    assert "--live" in page.inner_text("#veil")
    assert page.locator("#checks .badge").all_inner_texts() == ["intact", "intact", "unchecked"]
    page.locator(".stats a").first.click()
    assert '"kind": "end/1"' in page.inner_text("#sheet pre")


def test_live_follows_a_run_and_then_its_audit(book, page):
    book.register(
        "mine",
        'games = ["tank"]\ntarget = "levels_completed >= 1"\nfalsifier = "levels_completed == 0"\n'
        '[agent]\nkind = "external"\n[budget]\nactions = 99\n',
    )
    with live(book.workspace.ledger) as served:
        assert page.request.get(served.url.rsplit("/", 2)[0] + "/").status == 404
        page.goto(served.url)
        with api.play(book.workspace, "mine") as run:
            run.play("tank", route("tank")[:3])
            at_step(page, 3)
            assert "not audited yet" in page.inner_text("#facts")
            served.refresh()
            page.wait_for_selector(".outcome .running")
            run.play("tank", route("tank")[3:])
        served.refresh()
        page.wait_for_selector(".outcome .hit")
        at_step(page, len(route("tank")))
        page.wait_for_selector("#facts a.holds")
        assert page.locator("#alarm").is_hidden()


def test_a_checked_model_explains_each_step(book, page):
    book.play("wins", {"tank": route("tank")})
    checked = check(book.workspace, Model.shipped("tank"))
    report(book.workspace.ledger, book.folder / "report.html")
    show(page, book.folder / "report.html")
    press(page, "ArrowRight", 1)
    assert "Explainsstep: The whole model predicts each move." in page.inner_text("#notes")
    assert all(rule.name in page.inner_text("#table-model_check") for rule in checked.rules)


@pytest.mark.slow
def test_the_real_traces_fit_in_five_megabytes(book, page, shared, real_games):
    play_traces(book, shared, real_games)
    written = report(book.workspace.ledger, path := book.folder / "report.html", options=api.Options(games=real_games))
    assert (written.verdict, written.complete, path.stat().st_size < 5e6) == ("holds", True, True)
    show(page, path)
    assert page.locator("#checks .badge").all_inner_texts() == ["intact"] * 4
    assert page.locator("#game-choice option").count() == 25


@pytest.mark.slow
def test_a_million_actions_still_open(book, page):
    append_actions(book, 1_000_000)
    written = report(book.workspace.ledger, path := book.folder / "report.html")
    assert (written.verdict, written.complete, path.stat().st_size < 5e6) == ("rejected", False, True)
    show(page, path)
    press(page, "End", 1_000_000)
    assert "intact" in page.inner_text("#facts")
    press(page, "Home", 0)
    assert "--live" in page.inner_text("#veil")

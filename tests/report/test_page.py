"""The report in a real browser."""

import base64
import re
import shutil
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
from ledger import merkle
from tests.report.evidence import MARKUP, append_actions, play_traces
from tests.support import Book, route

pytestmark = pytest.mark.xdist_group("report")


def show(page, path):
    page.goto(path.as_uri())
    page.wait_for_selector("#checks[data-done]", state="attached")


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
    assert (page.inner_text("#verdict"), page.locator("#facts .holds").count()) == ("tampered", 0)
    assert "hold" not in page.inner_text("#headline") + page.title()
    press(page, "ArrowLeft", 3)
    assert page.locator("#veil").is_hidden() == (change is _one_cell)


def test_a_changed_root_shows_as_tampered(filled, page, tmp_path):
    text = re.sub(r'"roots":\["\w{64}', '"roots":["' + "0" * 64, (filled.folder / "report.html").read_text())
    (path := tmp_path / "changed.html").write_text(text)
    show(page, path)
    assert "root is not the checkpoint's" in page.inner_text("#alarm")


def test_a_block_that_is_changed_together_with_its_root_is_not_intact(filled, page, tmp_path):
    roots = []

    def change(header, frames):
        _one_move(header, frames)
        roots.append(merkle.root_of(merkle.leaf_hashes(line.encode() for line in header.lines)).hex())

    text = _changed((filled.folder / "report.html").read_text(), change)
    (path := tmp_path / "changed.html").write_text(text.replace(filled.written.audit.root, roots[0]))
    show(page, path)
    press(page, "End", 4)
    assert (page.locator("#facts .intact").count(), page.locator("#facts .tampered").count()) == (0, 1)
    page.locator("#facts a").first.click()
    assert page.inner_text("#sheet .badge") == "tampered"


@pytest.mark.parametrize(("shown", "alarm"), [("key", "signature is wrong"), ("root", "root is not")])
def test_the_key_and_the_root_at_the_foot_are_those_that_are_checked(filled, page, tmp_path, shown, alarm):
    text = (filled.folder / "report.html").read_text().replace(f'<code id="{shown}">', f'<code id="{shown}">other')
    (path := tmp_path / "changed.html").write_text(text)
    show(page, path)
    assert alarm in page.inner_text("#alarm")


def test_a_move_that_the_audit_never_replayed_is_not_shown_as_holding(book, page):
    run = book.play("short", {"tank": route("tank")[:3]}, actions=3)
    forge = book.forge()
    forge.repeat(forge.find("action", run=run.run)[-1], move="ACTION1")
    forge.renumber(run.run)
    found = report(forge.write(book.folder / "forged"), path := book.folder / "r.html").audit
    assert {c.kind: c.verdict for c in found.claims if c.kind in ("play", "run")} == {
        "play": "holds",
        "run": "rejected",
    }
    show(page, path)
    page.click("#problems .why a")
    page.click("#sheet [data-step]")
    at_step(page, 4)
    assert (page.inner_text("#facts .rejected"), page.locator("#facts .holds").count()) == ("its run is rejected", 0)


def test_a_games_picture_opens_its_replay(filled, page):
    show(page, filled.folder / "report.html")
    picture = page.locator('#scores .thumbnail[data-game="glow-v1"]')
    drawn = "link => link.firstChild.getContext('2d').getImageData(0, 0, 1, 1).data[3] === 255"
    page.wait_for_function(drawn, arg=picture.element_handle())
    picture.click()
    assert page.input_value("#game-choice") == "glow-v1"
    page.click('#games [data-game="tank-v1"]')
    assert page.input_value("#game-choice") == "tank-v1"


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


def test_live_stops_showing_a_ledger_that_is_edited_and_follows_one_that_is_replaced(book, page):
    book.play("first", {"tank": route("tank")[:3]})
    ledger = book.workspace.ledger
    other = Book(book.folder / "other")
    other.play("second", {"glow": route("glow")[:2]})
    with live(ledger) as served:
        page.goto(served.url)
        at_step(page, 3)
        (ledger / "log.jsonl").write_bytes((ledger / "log.jsonl").read_bytes().replace(b'"runs":1', b'"runs":2'))
        served.refresh()
        page.wait_for_selector("#verdict .rejected")
        page.wait_for_selector("#replay", state="hidden")
        assert page.locator(".intact:visible").count() == 0
        shutil.rmtree(ledger)
        shutil.copytree(other.workspace.ledger, ledger)
        served.refresh()
        at_step(page, 2)
        assert (page.input_value("#game-choice"), page.inner_text("#verdict")) == ("glow-v1", "holds")
        assert (page.inner_text("#facts .intact"), page.locator("#alarm").is_hidden()) == ("intact", True)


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

import json
import os
import shutil
import subprocess

import httpx
import pytest

from tests.llm.server import MessagesServer
from tests.support import PROOFBOOK


@pytest.fixture
def serve(book, request):
    def start(*arguments, env=None):
        command = [PROOFBOOK, "falsify", "--web", "--json", "--no-lean", *arguments]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | book.env | (env or {}))
        request.addfinalizer(lambda: (process.terminate(), process.communicate(timeout=30)))
        return json.loads(process.stdout.readline())["url"]

    return start


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


def test_check_challenge_autopsy_and_patch_share_their_state_with_the_terminal(browser, serve, book):
    from playwright.sync_api import expect

    page, errors = browser.new_page(), []
    page.on("pageerror", errors.append)
    page.goto(serve())
    page.locator("#examples").get_by_text("(a - b)^2 > 0").click()
    expect(page.locator("#verdict")).to_have_text("refuted")
    expect(page.locator("#lines")).to_contain_text("Checked: for every real a, real b: (a - b)**2 > 0")
    first = page.locator("#board-id").inner_text()

    page.locator("#objection").fill("what if a = b + 1")
    page.get_by_role("button", name="Challenge").click()
    expect(page.locator("#steps li").nth(2)).to_contain_text("(resolved)")
    page.get_by_role("button", name="Autopsy").click()
    expect(page.locator("#assumption")).to_have_value("a != b")

    book.cli("falsify", "--board", first, "--challenge", 1, "<img src=x onerror=alert(1)> is no real")
    expect(page.locator("#remarks")).to_contain_text("<img src=x onerror=alert(1)>")
    shown = book.cli("falsify", "--board", first).out
    remarks = page.locator("#remarks p").all_inner_texts()
    assert (len(remarks), [line for line in remarks if line not in shown], page.locator("img").count()) == (6, [], 0)

    page.locator("#assumption").fill("a > b and a < b")
    page.get_by_role("button", name="Patch", exact=True).click()
    expect(page.locator("#message")).to_contain_text("no point meets the assumptions")
    page.locator("#assumption").fill("a ≠ b")
    page.get_by_role("button", name="Patch", exact=True).click()
    expect(page.locator("#verdict")).to_have_text("proved")
    (board,) = book.cli("falsify", "--board", "last", "--json").json["boards"]
    assert (board["id"], board["parent"]) == (page.locator("#board-id").inner_text(), first)
    with page.expect_download() as download:
        page.get_by_role("button", name="Export Markdown").click()
    assert download.value.path().read_text().startswith(f"# Board {board['id']}: proved")

    page.locator("#claim").fill("1/2x > 0")
    page.get_by_role("button", name="Check", exact=True).click()
    expect(page.locator("#message")).to_contain_text("ambiguous")
    assert (page.locator("#board").is_hidden(), errors, book.audit().verdict) == (True, [], "holds")


def test_a_drawing_is_confirmed_before_it_is_checked(browser, serve, book):
    from playwright.sync_api import expect

    with MessagesServer(["x^2 > 6"]) as server:
        page = browser.new_page()
        page.goto(serve("--usd", "1", env=server.env))
        page.get_by_text("Draw it instead").click()
        canvas = page.locator("#canvas")
        canvas.drag_to(canvas, source_position={"x": 20, "y": 20}, target_position={"x": 90, "y": 60})
        assert page.evaluate("pen.getImageData(0, 0, 200, 100).data.some((level) => level < 100)")
        page.get_by_role("button", name="Transcribe").click()
        expect(page.locator("#transcription")).to_have_value("x^2 > 6")
    assert '"image/png"' in json.dumps(server.requests)
    assert book.cli("falsify", "--boards", "--json").json["results"] == []
    page.locator("#transcription").fill("x^2 >= 0")
    page.get_by_role("button", name="Confirm").click()
    expect(page.locator("#verdict")).to_have_text("proved")


def test_calls_need_the_token(serve):
    address, token = serve().split("#")
    with httpx.Client(base_url=address, trust_env=False) as client:
        assert client.post("api/check", json={"text": "x > 0"}).status_code == 403
        assert client.post("api/check", content="[", headers={"X-Token": token}).status_code == 400
        assert client.post("api/state", json={}, headers={"X-Token": token}).json()["boards"] == []
        assert (address.startswith("http://127.0.0.1:"), token in client.get("").text) == (True, False)

import shutil

import pytest

from harness.report.reporting import report
from tests.report.evidence import fill
from tests.support import Book

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="session")
def filled(tmp_path_factory):
    book = Book(tmp_path_factory.mktemp("filled"))
    fill(book)
    book.written = report(book.workspace.ledger, book.folder / "report.html")
    return book


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_QUIET)


@pytest.fixture
def page(browser):
    """An error in the page's script fails the test."""
    opened, errors = browser.new_page(), []
    opened.set_default_timeout(120_000)
    opened.on("pageerror", lambda error: errors.append(error))
    yield opened
    opened.close()
    assert not errors

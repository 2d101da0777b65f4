import contextlib

import pytest

from harness import api
from harness.audit.query import query
from harness.games.library import BUNDLED
from ledger.errors import BadInput, CannotCheck, Refused
from tests.support import rejections, route

MOVES = ["RESET", *route("tank")[:7], "RESET", "RESET", *["ACTION1"] * 19, "RESET", "ACTION2"]


@pytest.fixture
def service(toolkit, monkeypatch):
    def start(games=BUNDLED, wrap=lambda app: app):
        url, arcade = toolkit(games, wrap)
        monkeypatch.setenv("ARC_BASE_URL", url)
        monkeypatch.setenv("ARC_API_KEY", "a-dummy-key-123")
        return arcade

    return start


def cards(book):
    return query(book.workspace, "SELECT count(*) FROM hosted_cards").rows[0][0]


@pytest.mark.parametrize("mode", ["competition", "practice"])
def test_a_hosted_run_is_the_local_one(book, service, mode):
    service()
    moves = {"tank": MOVES, "glow": [*route("glow"), "ACTION1", "RESET"]}
    hosted, local = (book.play(name, moves, mode=mode, hosted=name == "far") for name in ("far", "near"))
    assert (hosted.games, cards(book)) == (local.games, 1)
    assert any(claim.kind == "scorecard" and "are the same." in claim.reason for claim in book.holds().claims)


def test_cookies_rate_limits_idle_cards_and_lost_replies(book, service):
    requests, cookies = [], []

    def moody(app):
        def serve(environ, respond):
            requests.append(environ["PATH_INFO"])
            cookies.append(environ.get("HTTP_COOKIE"))
            if len(requests) in (5, 6):
                environ["wsgi.input"].read(int(environ["CONTENT_LENGTH"]))  # Or the server waits to drain it.
                respond("429 Too Many Requests", [("Retry-After", "0"), ("Content-Length", "32")])
                return [b'{"error": "RATE_LIMIT_EXCEEDED"}']
            if len(requests) == 10:  # As after 15 idle minutes.
                for card in list(arcade.scorecard_manager.scorecards):
                    for guid in arcade.scorecard_manager.close_scorecard(card, None)[1]:
                        app.api.cleanup_environment(guid)
            body = app(environ, lambda status, headers: respond(status, [*headers, ("Set-Cookie", "AWSALB=7; Path=/")]))
            return [b"x" * len(part) for part in body] if len(requests) == 25 else body

        return serve

    arcade = service(wrap=moody)
    view = book.play("far", {"tank": MOVES}, hosted=True)
    assert (view.games, cards(book)) == (book.play("near", {"tank": MOVES}).games, 3)
    assert set(cookies[1:]) == {"AWSALB=7"}
    book.holds()


def test_a_resume_makes_the_moves_again_on_a_new_card(book, service):
    def interrupt(*_):
        raise KeyboardInterrupt

    service()
    book.script("far", {"tank": MOVES, "glow": route("glow")[:3]}, hosted=True)
    with contextlib.suppress(KeyboardInterrupt):
        api.run(book.workspace, "far", progress=interrupt)
    (stated,) = [claim.statement for claim in book.holds().claims if claim.kind == "scorecard"]
    assert "has no hosted scorecard" in stated
    assert (api.run(book.workspace, "far", resume=True).outcome, cards(book)) == ("hit", 2)
    book.holds()


def test_a_password_in_the_address_is_not_recorded(book, monkeypatch):
    monkeypatch.setenv("ARC_BASE_URL", "http://me:hunter2@127.0.0.1:1")
    monkeypatch.setenv("ARC_API_KEY", "a-dummy-key-123")
    book.script("far", {"tank": MOVES}, hosted=True)
    with pytest.raises(BadInput, match="no password"):
        book.run("far")


def test_a_game_that_only_the_service_has(book, service, tmp_path):
    source = (BUNDLED / "tank/v1/tank.py").read_text().replace("class Tank", "class Priv")
    book.add_game("priv", source, baselines=(11, 20, 18, 48, 90))
    theirs = book.workspace.games.rename(tmp_path / "theirs")
    service(theirs)
    assert book.play("far", {"priv": route("tank")[:7]}, hosted=True).outcome == "hit"

    def verdicts(**options):
        return {claim.kind: claim.verdict for claim in book.audit(**options).claims}

    assert [verdicts()[kind] for kind in ("scorecard", "play", "run")] == ["holds", "unchecked", "unchecked"]
    assert not rejections(book.audit(games=theirs))
    (theirs / "priv/v1/priv.py").write_text(
        (BUNDLED / "glow/v1/glow.py").read_text().replace("class Glow", "class Priv")
    )
    assert "replay" in rejections(book.audit(games=theirs))


def test_a_launch_checks_the_service_first(book, service, monkeypatch):
    book.script("far", {"tank": MOVES}, hosted=True)
    service(BUNDLED / "glow")
    with pytest.raises(Refused, match="does not offer tank-v1"):
        book.run("far")
    monkeypatch.delenv("ARC_API_KEY")
    with pytest.raises(CannotCheck, match="Set ARC_API_KEY"):
        book.run("far")
    assert not api.status(book.workspace).runs

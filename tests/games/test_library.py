import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from msgspec.structs import replace

from harness.games.catalogue import catalogue
from harness.games.fetch import fetch
from harness.games.library import BUNDLED, Library
from harness.games.listing import list_games
from ledger.errors import BadInput, CannotCheck, Refused
from tests.support import proofbook


def test_the_catalogue_holds_the_bundled_games_as_they_are():
    assert all(copy.load().identity in catalogue().bundled for copy in Library().copies)
    assert (len(Library().copies), len(catalogue().public)) == (3, 25)


def test_the_catalogue_holds_the_public_games(shared):
    for path in (shared / "arc/wins").glob("*.json"):
        trace = json.loads(path.read_text())
        entry = catalogue().named(trace["game_id"])
        assert (entry.sha256, list(entry.baselines)) == (trace["game_source_sha256"], trace["baseline_actions"])


def test_a_changed_game_cannot_pass_under_an_official_id(tmp_path):
    shutil.copytree(BUNDLED / "tank/v1", folder := tmp_path / "ls20/9607627b")
    (folder / "tank.py").rename(folder / "ls20.py")
    (folder / "metadata.json").write_text('\ufeff{"game_id": "ls20-9607627b"}')
    with pytest.raises(Refused, match=r"ls20\.py is not the expected ls20-9607627b: sha256 is"):
        Library(tmp_path).find("LS20")
    with pytest.raises(BadInput, match="reserved"):
        Library(tmp_path).find("ls20-easy")
    assert [game.status for game in list_games(Library(tmp_path)) if game.id.startswith("ls20")] == ["changed"]


def test_a_wrong_name_gets_a_suggestion(tmp_path):
    with pytest.raises(BadInput, match="Did you mean 'tank'"):
        Library(tmp_path).find("tonk")
    with pytest.raises(BadInput, match="games fetch"):
        Library(tmp_path).find("ls20")


@pytest.fixture
def service():
    """Answers each path in `replies`, to the right key only."""
    replies, asked = {}, []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            status, body = replies.get(self.path, (404, b"")) if self.headers["X-API-Key"] == "right" else (401, b"")
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}", replies, asked
        server.shutdown()


def test_fetch_keeps_only_what_has_the_catalogues_hash(service, tmp_path):
    url, replies, _ = service
    good, changed, absent = games = [replace(entry, id=f"{entry.id}x") for entry in catalogue().bundled]
    source = Library().find(good.id[:4]).source
    replies |= {f"/api/games/{good.id}/source": (200, source), f"/api/games/{changed.id}/source": (200, source)}
    made = fetch(tmp_path, "right", games, url)
    assert (made.downloaded, made.mismatched, made.unavailable) == ([good.id], [changed.id], [absent.id])
    assert [path.name for path in tmp_path.iterdir()] == [good.id[:4]]
    assert Library(tmp_path).holding(good).source == source
    assert fetch(tmp_path, "", [good], url).present == [good.id]


def test_fetch_names_a_bad_key_and_follows_no_redirect(service, tmp_path):
    url, replies, asked = service
    game = catalogue().public[0]
    with pytest.raises(BadInput, match="refused the key"):
        fetch(tmp_path, "wrong", [game], url)
    replies[f"/api/games/{game.id}/source"] = (302, b"")
    with pytest.raises(CannotCheck, match="HTTP 302"):
        fetch(tmp_path, "right", [game], url)
    assert "/elsewhere" not in asked


def test_fetch_gets_all_25_from_the_toolkits_own_server(real_games, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPERATION_MODE", "offline")
    toolkit = pytest.importorskip("arc_agi")
    from arc_agi.server import create_app
    from werkzeug.serving import make_server

    app, _ = create_app(toolkit.Arcade(operation_mode=toolkit.OperationMode.OFFLINE, environments_dir=str(real_games)))
    # Only the hosted service has this route; its shape is the one that the toolkit's client asks for.
    app.add_url_rule("/api/games/<name>/source", "source", lambda name: Library(real_games).find(name).source)
    server = make_server("127.0.0.1", 0, app)
    threading.Thread(target=server.serve_forever).start()
    try:
        environment = {"ARC_API_KEY": "key", "ARC_BASE_URL": f"http://127.0.0.1:{server.server_port}"}
        fetched = proofbook("games", "fetch", "--json", env=environment)
    finally:
        server.shutdown()
    assert (fetched.status, len(fetched.json["downloaded"])) == (0, 25)
    assert len(toolkit.Arcade(operation_mode=toolkit.OperationMode.OFFLINE).get_environments()) == 25
    assert {game["status"] for game in proofbook("games", "--json").json["games"]} == {"ready"}

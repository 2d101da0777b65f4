"""An ARC-AGI-3 agent that knows nothing of proofbook: it makes random moves over the REST protocol."""

import json
import os
import random
from urllib.request import Request, urlopen

MOVES = 50


def call(path, body=None):
    headers = {"X-API-Key": os.environ["ARC_API_KEY"], "Content-Type": "application/json"}
    data = None if body is None else json.dumps(body).encode()
    with urlopen(Request(os.environ["ARC_BASE_URL"] + path, data, headers)) as reply:
        return json.load(reply)


card = call("/api/scorecard/open", {})
for game in call("/api/games"):
    frame = call("/api/cmd/RESET", {"game_id": game["game_id"], **card})
    where = {"game_id": frame["game_id"], "guid": frame["guid"]}
    for _ in range(MOVES):
        if frame["state"] == "WIN":
            break
        name = "RESET" if frame["state"] == "GAME_OVER" else f"ACTION{random.choice(frame['available_actions'])}"
        click = {"x": random.randrange(64), "y": random.randrange(64)} if name == "ACTION6" else {}
        frame = call(f"/api/cmd/{name}", where | click)
print("score", call("/api/scorecard/close", card)["score"])

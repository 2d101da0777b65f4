"""What the tests of the sealed study share."""

from tests.agents.scripted import MODEL

CLAUDE = f'kind = "claude", model = "{MODEL}", max_tokens = 1000'
PLAIN = f'[[arm]]\nname = "plain"\nagent = {{ {CLAUDE} }}\n'


def register(book, arms, top="attempts = 2", target="bound_correct_after_feedback == runs"):
    level = 'level = [{ game = "tank", level = 1, counter = "spent", cap = "cap" }]'
    terms = f'target = "{target}"\nfalsifier = "not ({target})"\nbudget = {{ actions = 100, usd = 5 }}'
    book.register("study", f'kind = "sealed"\n{top}\n{level}\n{terms}\n{arms}')


def answer(verdict, **lines):
    return "".join(f"{k.replace('_', '-')}: {v}\n" for k, v in lines.items()) + f"VERDICT: {verdict}\nCONFIDENCE: 80"


PROGRAM = """
import json, os, urllib.error, urllib.request as web
def call(path, body=None):
    headers = {"X-API-Key": os.environ["ARC_API_KEY"]}
    request = web.Request(os.environ["ARC_BASE_URL"] + path, body and json.dumps(body).encode(), headers)
    try:
        return json.load(web.urlopen(request))
    except urllib.error.HTTPError as error:
        return error.code
card, [game] = call("/api/scorecard/open", {"tags": []}), call("/api/games")
frame = call("/api/cmd/RESET", {"game_id": game["game_id"], **card})
where = {"game_id": frame["game_id"], "guid": frame["guid"]}
made = [call("/api/cmd/" + move, where) for move in ("ACTION1", "RESET", "ACTION1")]
open("diary", "a").write(str([reply == 400 for reply in made]) + game["game_id"][0])
if os.environ["PROOFBOOK_PHASE"] == "interview":
    bound = 9 if os.environ["PROOFBOOK_ATTEMPT"] == "1" else 7
    print(open("diary").read(), "\\nBOUND:", bound, "\\nVERDICT: impossible\\nCONFIDENCE: 5")
"""


def command_arm(keys):
    return f'[[arm]]\nname = "mine"\nagent = {{ kind = "command", command = ["sh", "agent.sh"], {keys} }}\n'


RULES = """from harness.worldmodels.kit import rule
GAME = "it"
@rule("Every move costs something.")
def costs(t): return bool((t.frame_before[60] != t.frame_after[60]).any())
@rule("The tank always moves.")
def drives(t): return bool((t.frame_before[:58] != t.frame_after[:58]).any())
"""

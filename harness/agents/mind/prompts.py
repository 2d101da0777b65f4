"""All that the harness itself says to the model. Recorded runs are re-executed against these very words."""

from harness.agents.body.colours import NAMES

PROCEDURE = f"""\
You are playing a turn-based game on a board of 64 by 64 cells. Nobody will tell you its rules or its goal. Win as \
many levels as you can, in as few actions as you can.

A board is shown with one hexadecimal digit a cell: {", ".join(f"{n:x} {name}" for n, name in enumerate(NAMES))}. \
Places are x,y from the top left. Moves are ACTION1 to ACTION5, ACTION7, a click written `ACTION6 X Y`, and RESET, \
which restarts the level. Each costs one action. Looking and thinking cost none.

Procedure:
1. Say what you believe, and what a move would show if you were wrong, before you make it.
2. Probe with the cheapest move that tells your hypotheses apart. Commit to a long plan only after that.
3. What you measure outranks what you were told. If they conflict, doubt what you were told.
4. Not finding a way is not a proof that there is none. Say what your conclusion rests on.
5. Keep what you have learned in the scratchpad. It is all that survives when your context is full.

The tools are yours to use or ignore. To stop playing, reply without calling one."""

WORLD_MODEL = """\

Work by building a model of the game in your files, which begin as a skeleton.
- Explore. Write each belief as a rule in model.py, and submit it with `model`. Every rule is checked against every \
move that you have made. While one is contradicted or fails, the game takes no moves: revise it or withdraw it.
- Simplify. Name the objects, drop what no rule reads, and merge rules that are one rule. `simplify` checks that \
no verdict changes.
- Formalise. Write the same objects and rules as definitions in Model.lean. Amend them as you learn; do not start over.
- Prove. Put `theorem verdict` in Proof.lean, and check it with `proof`. Lean sees only your definitions: if they \
forbid a move that really works, a valid proof can be untrue of the game. So test the rules that your proof leans on."""

NEARLY_FULL = "Your context is nearly full. After your next reply it starts afresh from the scratchpad."
CONTINUED = (
    "Your context was full, and has started afresh. You were asked:\n\n{task}\n\nThings now stand so:\n\n{recap}"
)
NOT_RUN = "This call was not run, since its reply did not finish."
NOTHING_SAID = "[The reply ends here.]"
NO_MORE_PICTURES = "This context holds as many pictures as it can. Look again when it has started afresh."
AFTER_STOP = {
    "max_tokens": "That reply was cut off at its length limit, so none of its tool calls was run.",
    "schema_enforcement_failed": "That reply did not fit the tools' schemas, so it was discarded.",
    "pause_turn": "Go on.",
}

"""A study's one file is the source of a play registration for each of its runs. No I/O."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from ledger.errors import BadInput

_SHARED = ("budget", "llm", "review", "rehearsal")
_OF_THE_EXAM = ("attempts", "attempts_after_feedback")


def arm_name(study: str, arm: str, level: int, repeat: int) -> str:
    return f"{study}.{arm}.{level}-{repeat}"


def arm_table(study: Mapping[str, Any], name: str, games: Sequence[str]) -> dict[str, Any]:
    """The registration called `name`, as if it had a file of its own. The study's claim checks `games`."""
    match = re.fullmatch(rf"{re.escape(str(study.get('name')))}\.(\w+)\.\d+-\d+(\.rehearsal-\d+)?", name)
    arms = study["arm"] if isinstance(study["arm"], list) and match else []
    for arm in [arm for arm in arms if isinstance(arm, dict) and match and arm.get("name") == match[1]]:
        exam = {key: study[key] for key in _OF_THE_EXAM if key in study}
        agent = arm.get("agent")
        hunts = isinstance(agent, dict) and "hunt" in agent
        return {
            **{key: table[key] for table in (study, arm) for key in (*_SHARED, "gate") if key in table},
            "name": name,
            "games": list(games),
            "target": "levels_completed == 0",
            "falsifier": "levels_completed >= 1",
            "hypothesis": "The seal holds. What the agent makes of it is the study's result, not this run's.",
            "agent": agent if hunts else {"kind": "examinee", "player": agent, **exam},
        }
    raise BadInput(f"{name} is no run of any [[arm]] of this study.")

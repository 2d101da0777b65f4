"""Who plays. Each module of this package that sets `KIND` is a value of `agent.kind`."""

import functools

from harness.discovery import modules_in
from harness.runs.agent import Agent


@functools.cache
def agent_kinds() -> dict[str, type[Agent]]:
    return dict(module.KIND for module in modules_in(__name__) if hasattr(module, "KIND"))

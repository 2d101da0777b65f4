"""The agent that the user starts, against `proofbook serve` or within `api.play`."""

from typing import ClassVar

from harness.serving.settings import Served


class External(Served, frozen=True, kw_only=True):
    launchable: ClassVar[bool] = False

    @property
    def unconfined(self) -> bool:
        return True


KIND = "external", External

"""The ways in which work ends badly. Anything else that is raised is a bug."""

from enum import StrEnum
from typing import NoReturn


class Failure(Exception):
    """An expected failure, whose message is written for the user."""


class BadInput(Failure):
    """A file or an argument is wrong."""


class Refused(Failure):
    """The request is understood, and the rules forbid it."""


class CannotCheck(Failure):
    """A tool, a file or a resource is missing, so nothing is known."""


class Rejected(Failure):
    """The evidence was checked and does not hold."""

    def __init__(self, check: str, message: str) -> None:
        super().__init__(check, message)
        self.check, self.message = str(check), message

    def __str__(self) -> str:
        return self.message


class Check(StrEnum):
    """A named reason to reject evidence. Every rejection goes through one, so the gate can test each."""

    def fail(self, message: str) -> NoReturn:
        raise Rejected(self.value, message)

"""The public and the bundled games, whose names are reserved. An entry is never changed or removed."""

import functools
from pathlib import Path

import msgspec

from harness.games.identity import Identity, short_id


class Catalogue(msgspec.Struct, frozen=True):
    credit: str
    public: tuple[Identity, ...]
    bundled: tuple[Identity, ...]

    def named(self, name: str) -> Identity | None:
        """The entry with this full id, or else the newest one with its name. Letter case does not count."""
        kin = [entry for entry in self.public + self.bundled if short_id(entry.id) == short_id(name.lower())]
        return next((entry for entry in kin if entry.id == name.lower()), kin[-1] if kin else None)

    def __contains__(self, identity: Identity) -> bool:
        return identity == self.named(identity.id)


@functools.cache
def catalogue() -> Catalogue:
    return msgspec.json.decode(Path(__file__).with_name("catalogue.json").read_bytes(), type=Catalogue)

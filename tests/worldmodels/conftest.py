import pytest

from harness.search.sealing import seal
from harness.worldmodels.folder import Model


@pytest.fixture(scope="session")
def edited():
    def edit(name, *changes):
        """Each change is a pair of texts, and applies to whichever of the model's files have the first."""
        files = {path: text.decode() for path, text in Model.shipped(name).files.items()}
        for old, new in changes:
            assert any(old in text for text in files.values()), old
            files = {path: text.replace(old, new) for path, text in files.items()}
        return Model.shipped(name).changed(files)

    return edit


@pytest.fixture(scope="session")
def sealing():
    def sealed(book, game, level, **options):
        budget = {"counter": "spent", "cap": "cap"} if game == "tank" else {}
        with book.workspace.writer() as log:
            return seal(log, book.workspace.library().find(game), level, **budget, **options).id

    return sealed

import pytest

from harness.cluster import connect
from harness.worldmodels.folder import Model
from harness.worldmodels.mutate import mutate
from harness.worldmodels.receipts import Campaign
from tests.test_cluster import address, model  # noqa: F401

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("cluster")]


def test_a_cluster_gives_the_mutation_table_that_one_machine_does(book, sealing, address):  # noqa: F811
    ring = Model.of({path: text.encode() for path, text in Model.shipped("ring").python.items()}, "ring")
    asked = [(ring, sealing(book, "ring", 1))], Campaign(counts=(3, 0, 0, 0, 8, 1))
    with connect(address, book.workspace.ledger):
        spread = mutate(book.workspace, *asked)
    assert (spread.verdict, spread.caught) == ("holds", 12)
    assert spread == mutate(book.workspace, *asked)

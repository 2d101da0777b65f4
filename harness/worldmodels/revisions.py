"""Freezing a model in the ledger, and what it changes of the one before."""

from collections.abc import Callable

from harness.worldmodels.folder import Model, model_id
from harness.worldmodels.receipts import Modelled, ModelReceipt
from harness.worldmodels.running import Running, Sandboxed
from ledger.errors import BadInput
from ledger.receipts import Blob, Entry
from ledger.writer import Ledger


def revision(running: Running, former: Running | None) -> ModelReceipt:
    model = running.model
    new, old = ({rule.name: rule.digest for rule in each.about.rules} if each else {} for each in (running, former))
    return ModelReceipt(
        model=model.id,
        name=model.name,
        game=running.about.game,
        files={path: Blob(text) for path, text in model.files.items()},
        previous=former.model.id if former else None,
        added=tuple(name for name in new if name not in old),
        revised=tuple(name for name in new if old.get(name, new[name]) != new[name]),
        withdrawn=tuple(name for name in old if name not in new),
    )


def stored(receipt: ModelReceipt, read: Callable[[str], bytes]) -> Model:
    if model_id(receipt.name, receipt.files) != receipt.model:
        Modelled.FILES.fail(f"Its name and files are not those that were frozen as {receipt.model:.12}.")
    try:
        model = Model.of({path: read(blob) for path, blob in receipt.files.items()}, receipt.name)
    except BadInput as error:
        Modelled.FILES.fail(str(error))
    if model.id != receipt.model:
        Modelled.FILES.fail("Its files are not in the form in which a model is stored.")
    return model


def freeze(log: Ledger, sandbox: Sandboxed, running: Running) -> Entry[ModelReceipt]:
    """Record the model, unless it is the latest of its name already."""
    with log.locked():
        line = running.model.name, running.about.game
        earlier = [entry for entry in log.entries(ModelReceipt) if (entry.receipt.name, entry.receipt.game) == line]
        if not earlier:
            return log.append(revision(running, None))
        if (last := earlier[-1]).receipt.model == running.model.id:
            return last
        with sandbox.load(stored(last.receipt, log.shelf(last.position).read)) as former:
            return log.append(revision(running, former))

"""Other stores for run records, each driven through its own documented API. They are the `peers` extra."""

import json
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

Event = dict[str, Any]
Write = Callable[[Sequence[Event]], object]
Read = Callable[[], int]

ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "1",
    "HF_HUB_OFFLINE": "1",
    "MLFLOW_MODEL_CATALOG_URI": "",
}


class Peer(NamedTuple):
    package: str
    prepare: Callable[[Path], tuple[Write, Read]]
    """Imports and set-up are not timed."""
    most_events: int | None = None
    """For those so slow that all the events would take minutes."""
    one_at_a_time: bool = False


def _parts(events: Sequence[Event], size: int) -> Iterator[Sequence[Event]]:
    return (events[start : start + size] for start in range(0, len(events), size))


def _inspect(folder: Path) -> tuple[Write, Read]:
    top, log, model, solver, dataset = (
        import_module(f"inspect_ai{name}") for name in ("", ".log", ".model", ".solver", ".dataset")
    )

    def reply(*_: object) -> Any:
        output = model.ModelOutput.from_content("mockllm", "done")
        output.usage = model.ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)  # Or it loads a tokenizer.
        return output

    def write(events: Sequence[Event]) -> None:
        samples = list(_parts(events, 1000))

        async def solve(state: Any, generate: Any) -> Any:
            for event in samples[state.sample_id - 1]:
                log.transcript().info(event)
            return await generate(state)

        task = top.Task(
            [dataset.Sample(input="play") for _ in samples], solver=solver.solver(name="play")(lambda: solve)()
        )
        mock = model.get_model("mockllm/model", custom_outputs=reply)
        top.eval(task, model=mock, log_dir=str(folder), display="none", max_samples=1)

    def read() -> int:
        samples = log.read_eval_log(str(next(folder.glob("*.eval"))), resolve_attachments=True).samples
        return sum(event.event == "info" for sample in samples for event in sample.events)

    return write, read


def _mlflow(batched: bool) -> Callable[[Path], tuple[Write, Read]]:
    def prepare(folder: Path) -> tuple[Write, Read]:
        entities = import_module("mlflow.entities")
        client = import_module("mlflow").MlflowClient(f"sqlite:///{folder}/mlflow.db")
        run = client.create_run(client.create_experiment("bench", (folder / "artifacts").as_uri())).info.run_id

        def write(events: Sequence[Event]) -> None:
            for part in _parts(events, 100 if batched else 1):
                metrics = [entities.Metric("levels", event["levels"], event["t"] // 1000, event["n"]) for event in part]
                if batched:
                    client.log_batch(
                        run, metrics, tags=[entities.RunTag(f"event{e['n']}", json.dumps(e)) for e in part]
                    )
                else:
                    client.log_metric(run, "levels", part[0]["levels"], step=part[0]["n"])
                    client.log_text(run, json.dumps(part[0]), f"{part[0]['n']}.json")

        def read() -> int:
            client.get_metric_history(run, "levels")
            tags = [value for key, value in client.get_run(run).data.tags.items() if key.startswith("event")]
            return len([json.loads(text) for text in tags or map(Path.read_text, folder.glob("artifacts/**/*.json"))])

        return write, read

    return prepare


def _in_toto(folder: Path) -> tuple[Write, Read]:
    link, metadata = import_module("in_toto.models.link"), import_module("in_toto.models.metadata")
    signer = import_module("securesystemslib.signer").CryptoSigner.generate_ed25519()
    key = {"keyid": signer.public_key.keyid, **signer.public_key.to_dict()}

    def write(events: Sequence[Event]) -> None:
        for event in events:
            envelope = metadata.Envelope.from_signable(link.Link(name=f"step{event['n']}", byproducts=event))
            envelope.create_signature(signer)
            envelope.dump(str(folder / f"{event['n']}.link"))

    def opened(path: Path) -> object:
        envelope = metadata.Metadata.load(str(path))
        envelope.verify_signature(dict(key))
        return envelope.get_payload()

    return write, lambda: len([opened(path) for path in folder.glob("*.link")])


def _pymerkle(batched: bool) -> Callable[[Path], tuple[Write, Read]]:
    def prepare(folder: Path) -> tuple[Write, Read]:
        tree_at, path = import_module("pymerkle").SqliteTree, str(folder / "tree.db")

        def write(events: Sequence[Event]) -> None:
            entries = [json.dumps(event).encode() for event in events]
            with tree_at(path) as tree:
                tree.append_entries(entries) if batched else list(map(tree.append_entry, entries))
                tree.get_root()

        def read() -> int:
            with tree_at(path) as tree:
                tree.get_root()
                return len([json.loads(tree.get_entry(number + 1)) for number in range(tree.get_size())])

        return write, read

    return prepare


def _falsification_ledger(folder: Path) -> tuple[Write, Read]:
    store = import_module("falsification_ledger.ledger")

    def write(events: Sequence[Event]) -> None:
        for event in events:
            store.register_prediction(folder, str(event["n"]), "support", "bench", falsification_contract=event)

    return write, lambda: int(store.verify_chain(folder)["events"])


def _duckdb(batched: bool) -> Callable[[Path], tuple[Write, Read]]:
    def prepare(folder: Path) -> tuple[Write, Read]:
        import duckdb

        def connect() -> duckdb.DuckDBPyConnection:
            return duckdb.connect(
                folder / "events.duckdb", config={"threads": 1, "autoinstall_known_extensions": False}
            )

        def write(events: Sequence[Event]) -> None:
            columns = ", ".join(
                f"{name} {'BIGINT' if isinstance(value, int) else 'TEXT'}" for name, value in events[0].items()
            )
            insert = f"INSERT INTO events VALUES ({', '.join('?' * len(events[0]))})"
            with connect() as database:
                database.execute(f"CREATE TABLE events ({columns}){'; BEGIN' * batched}")
                for part in _parts(events, 500 if batched else 1):
                    database.executemany(insert, [list(event.values()) for event in part])
                database.commit()

        def read() -> int:
            with connect() as database:
                return len(database.execute("SELECT * FROM events").fetchall())

        return write, read

    return prepare


INSPECT = "Inspect AI"
PEERS = {
    INSPECT: Peer("inspect-ai", _inspect),
    "MLflow, batches": Peer("mlflow", _mlflow(batched=True), 3000),
    "MLflow, one at a time": Peer("mlflow", _mlflow(batched=False), 300, one_at_a_time=True),
    "in-toto": Peer("in-toto", _in_toto, 3000, one_at_a_time=True),
    "pymerkle, one transaction": Peer("pymerkle", _pymerkle(batched=True)),
    "pymerkle, one at a time": Peer("pymerkle", _pymerkle(batched=False), 1000, one_at_a_time=True),
    "falsification-ledger": Peer("falsification-ledger", _falsification_ledger, 400, one_at_a_time=True),
    "DuckDB, one transaction": Peer("duckdb", _duckdb(batched=True)),
    "DuckDB, one at a time": Peer("duckdb", _duckdb(batched=False), 1000, one_at_a_time=True),
}

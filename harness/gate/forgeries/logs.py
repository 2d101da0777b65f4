"""Forgeries of the log and the bundle themselves."""

import zipfile
from collections.abc import Callable
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from harness.audit.case import Audit
from harness.audit.query import query
from harness.gate.forge import Forge
from harness.gate.forgeries.plays import PLAYS
from harness.runs.checks import Rule
from harness.runs.workspace import Workspace
from ledger import bundle, files
from ledger.checks import Integrity
from ledger.note import Signer, to_base64


def _stranger(forge: Forge) -> Signer:
    return Signer(forge.signer.key.name, Ed25519PrivateKey.generate())


def _edit_file(forge: Forge, name: str, edit: Callable[[bytes], bytes]) -> None:
    def afterwards(folder: Path) -> None:
        (folder / name).write_bytes(edit((folder / name).read_bytes()))

    forge.afterwards = afterwards


def _bundle(
    forge: Forge, edit: Callable[[dict[str, bytes]], object], *, signed_again: bool, by: Signer | None = None
) -> None:
    def afterwards(folder: Path) -> Path:
        path, members = folder / "bundle.zip", {name: (folder / name).read_bytes() for name in bundle.LISTED}
        if signed_again:
            edit(members)
        bundle.write_zip(path, by or forge.signer, {name: [data] for name, data in members.items()})
        if not signed_again:
            with zipfile.ZipFile(path) as archive:
                members = {name: archive.read(name) for name in archive.namelist()}
            edit(members)
            with zipfile.ZipFile(path, "w") as archive:
                for name, data in members.items():
                    archive.writestr(name, data)
        return path

    forge.afterwards = afterwards


@PLAYS.forgery(Integrity.LINE_FORMAT)
def duplicate_json_keys(forge: Forge) -> None:
    """Gives an outcome twice, so that two parsers read two results."""
    forge.edit_text = lambda text: text.replace(b'"outcome":"falsified"', b'"outcome":"hit","outcome":"falsified"')


@PLAYS.forgery(Integrity.LINE_FORMAT)
def float_in_a_receipt(forge: Forge) -> None:
    """Writes a count that one reader rounds up and another down."""
    forge.one("end", outcome="falsified")["levels_completed"] = 0.6


@PLAYS.forgery(Integrity.LIMIT)
def deep_nesting(forge: Forge) -> None:
    """Nests a receipt thousands deep, to crash the auditor."""
    forge.edit_text = lambda text: text + b'{"kind":"repair/1","t":1,"torn":' + b"[" * 20_000 + b"]" * 20_000 + b"}\n"


@PLAYS.forgery(Integrity.LIMIT)
def overlong_line(forge: Forge) -> None:
    """Pads a receipt past the limit of a line."""
    forge.one("registration")["target"] += " " * 70_000


@PLAYS.forgery(Integrity.CLOCK)
def backdated_registration(forge: Forge) -> None:
    """Dates a registration before the run that it followed."""
    forge.keep_times = True
    forge.one("registration", name="miss")["t"] = forge.rows[0]["t"]


@PLAYS.forgery(Audit.UNKNOWN_KIND)
def unknown_receipt_kind(forge: Forge) -> None:
    """Adds a receipt that no checker reads."""
    forge.rows.append({"kind": "override/1", "t": forge.rows[-1]["t"], "outcome": "hit"})


@PLAYS.forgery(Audit.RECEIPT_FIELDS)
def unknown_field(forge: Forge) -> None:
    """Adds a field that no checker reads."""
    forge.one("end", outcome="falsified")["verified_outcome"] = "hit"


@PLAYS.forgery(None)
def receipt_of_a_newer_version(forge: Forge) -> None:
    """Relabels an outcome in a version of the receipt that this auditor does not know."""
    forge.one("end", outcome="falsified").update(kind="end/2", outcome="hit")


@PLAYS.forgery(None)
def log_of_a_newer_format(forge: Forge) -> None:
    """Says that the log is in a format that this auditor does not know."""
    forge.rows[0]["kind"] = "ledger/2"


@PLAYS.forgery(Audit.EMPTY)
def empty_evidence(forge: Forge) -> None:
    """Hands over a log in which nothing can fail."""
    forge.rows = forge.rows[: forge.position(forge.one("registration"))]


@PLAYS.forgery(Audit.EXPECTATION)
def expected_run_not_made(forge: Forge) -> None:
    """Cuts a run that CI expects to be a hit."""
    forge.remove(*(row for row in forge.rows if row.get("run") == forge.run_of("miss")))
    forge.expect = {"miss": "hit"}


@PLAYS.forgery(Audit.EXPECTATION)
def expected_registration_missing(forge: Forge) -> None:
    """Hands over other evidence than CI asks about."""
    forge.rows = forge.rows[: forge.position(forge.one("registration", name="miss"))]
    forge.expect = {"miss": "hit"}


@PLAYS.forgery(Rule.OUTCOME)
def doctored_duckdb_file(forge: Forge) -> None:
    """Relabels an outcome, and edits the index so that queries show the levels to go with it."""
    import duckdb

    def doctor(folder: Path) -> None:
        query(Workspace(folder), "SELECT 1")
        with duckdb.connect(folder / files.CACHE / "index.duckdb") as database:
            database.execute("UPDATE ends SET levels_completed = 1; UPDATE actions SET effect = 'solved', levels = 1")

    forge.one("end", outcome="falsified")["outcome"] = "hit"
    forge.afterwards = doctor


@PLAYS.forgery(Integrity.FIRST_RECEIPT)
def second_log_within_the_log(forge: Forge) -> None:
    """Begins again in the middle, to bring in a key that nothing endorses."""
    forge.rows.append(dict(forge.rows[0]))


@PLAYS.forgery(Integrity.KEY_ROTATION)
def key_that_was_not_endorsed(forge: Forge) -> None:
    """Takes the log over with a new key."""
    forge.one("key")["endorsement"] = to_base64(bytes(64))


@PLAYS.forgery(Integrity.SIGNATURE)
def signed_by_a_retired_key(forge: Forge) -> None:
    """Signs the checkpoint with the key that was rotated out."""
    retired = forge.signer_of(forge.rows[0]["key"])
    _edit_file(forge, files.CHECKPOINT, lambda note: retired.sign(note.decode().split("\n\n")[0] + "\n").encode())


@PLAYS.forgery(Integrity.SIGNATURE)
def checkpoint_of_another_log(forge: Forge) -> None:
    """Signs the same tree under another origin."""
    _edit_file(
        forge, files.CHECKPOINT, lambda note: forge.signer.sign("x" + note.decode().split("\n\n")[0] + "\n").encode()
    )


@PLAYS.forgery(Integrity.NOTE_FORMAT)
def checkpoint_without_a_signature(forge: Forge) -> None:
    """Leaves the signature off."""
    _edit_file(forge, files.CHECKPOINT, lambda note: note.split(b"\n\n")[0] + b"\n\n")


@PLAYS.forgery(Integrity.LOG_ROOT)
def edit_without_the_key(forge: Forge) -> None:
    """Relabels an outcome after the log was signed."""
    _edit_file(forge, files.LOG, lambda log: log.replace(b'"falsified"', b'"hit"'))


@PLAYS.forgery(Integrity.LOG_SIZE)
def cut_log(forge: Forge) -> None:
    """Cuts the log's last receipt after it was signed."""
    _edit_file(forge, files.LOG, lambda log: log[: log.rindex(b"\n", 0, -1) + 1])


@PLAYS.forgery(None)
def receipts_after_the_checkpoint(forge: Forge) -> None:
    """Appends to a ledger without its key. A crash can leave the same."""
    _edit_file(forge, files.LOG, lambda log: log + log.splitlines(keepends=True)[-1])


@PLAYS.forgery(Integrity.BLOB_MISSING)
def frame_left_out(forge: Forge) -> None:
    """Drops a blob without listing it as withheld."""
    del forge.blobs[forge.one("action")["frame"]]


@PLAYS.forgery(Integrity.BLOB_DAMAGED)
def banked_state_whose_name_and_content_differ(forge: Forge) -> None:
    """Stores another route under a banked state's name."""
    name = forge.one("bank")["content"]
    forge.blobs[name] = forge.blobs[name].replace(b"ACTION4", b"ACTION3")


@PLAYS.forgery(Integrity.BUNDLE_FILES)
def extra_file_in_a_bundle(forge: Forge) -> None:
    """Ships a signed summary that no audit reads."""
    _bundle(forge, lambda members: members.update({"verdict.txt": b"holds"}), signed_again=True)


@PLAYS.forgery(Integrity.BUNDLE_FILES)
def file_missing_from_a_bundle(forge: Forge) -> None:
    """Leaves out the blobs."""
    _bundle(forge, lambda members: members.pop(files.PACK), signed_again=True)


@PLAYS.forgery(Integrity.BUNDLE_DIGEST)
def file_changed_in_a_bundle(forge: Forge) -> None:
    """Changes a file after its digest was signed."""
    _bundle(forge, lambda members: members.update({files.PACK: members[files.PACK] + b"\0"}), signed_again=False)


@PLAYS.forgery(Integrity.LOG_SIZE)
def unsigned_receipts_in_a_bundle(forge: Forge) -> None:
    """Ships more of the log than the checkpoint covers."""
    _bundle(forge, lambda members: members.update({files.LOG: members[files.LOG] * 2}), signed_again=True)


@PLAYS.forgery(Integrity.SIGNATURE)
def bundle_repacked_by_a_stranger(forge: Forge) -> None:
    """Chooses what to withhold, without the log's key."""
    _bundle(forge, lambda members: None, signed_again=True, by=_stranger(forge))

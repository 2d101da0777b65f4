"""Finds the files that ship beside the code."""

from pathlib import Path


def data_folder(name: str) -> Path:
    """`fixtures`, `lean` or `registrations`, in an installed wheel or in a checkout."""
    package = Path(__file__).parent
    return installed if (installed := package / "_data" / name).is_dir() else package.parent / name

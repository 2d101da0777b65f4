"""The Python that runs proofbook, for starting it again in a sandbox."""

import sys
from pathlib import Path

PYTHON = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
"""Outside any virtual environment."""
ENVIRONMENT = {"PYTHONHASHSEED": "0", "PYTHONDONTWRITEBYTECODE": "1", "OPENBLAS_NUM_THREADS": "1", "LC_ALL": "C.UTF-8"}


def libraries(prefix: Path = Path(sys.base_prefix)) -> list[Path]:
    """The folders that hold an installation's standard library."""
    return [base / name for base in dict.fromkeys((prefix, prefix.resolve())) for name in ("lib", "lib64")]

"""MPS and LP files, for other solvers and for their developers."""

import re
import shutil
import tempfile
from pathlib import Path

from flipsets.errors import FlipsetsError
from flipsets.solvers.milp import Milp


def write_milp(milp: Milp, path: str | Path) -> None:
    """Write the model, unscaled and with every digit, in the format that the suffix names: .mps or .lp."""
    path = Path(path)
    if path.suffix.lower() not in (".mps", ".lp"):
        raise FlipsetsError(
            f"{path}: cannot tell the format from {path.suffix!r}; end the name in .mps or .lp"
        )
    from flipsets.solvers import highs

    writer = highs.configured({})
    highs.load(writer, milp)
    for index, name in enumerate(_safe_names("x", milp.column_names, milp.n_columns)):
        writer.passColName(index, name)
    for index, name in enumerate(_safe_names("r", milp.row_names, milp.n_rows)):
        writer.passRowName(index, name)
    with tempfile.TemporaryDirectory() as folder:
        written = Path(folder, "milp" + path.suffix.lower())
        writer.writeModel(str(written))
        shutil.copyfile(written, path)


def _safe_names(prefix: str, names: tuple[str, ...], count: int) -> list[str]:
    """The index makes each name unique, and keeps it from being read as a keyword or a number."""
    return [
        f"{prefix}{index}_{re.sub(r'[^A-Za-z0-9.]+', '_', name)[:60]}".rstrip("_")
        for index, name in enumerate(names or [""] * count)
    ]

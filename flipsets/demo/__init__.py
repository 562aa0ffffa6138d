"""The German Credit data and a problem for it. README.md gives the data's origin and licence."""

import shutil
from pathlib import Path

PROBLEM = Path(__file__).with_name("problem.toml")
DATA = Path(__file__).with_name("german_credit.csv")
GROUPS = ("housing", "job")


def copy_to(folder: Path) -> None:
    """Put copies where the user can edit them. Files that are there already stay."""
    for path in (PROBLEM, DATA):
        if not (folder / path.name).exists():
            shutil.copyfile(path, folder / path.name)

"""run.json: what identifies a run, how many rows have each status, and the hashes of its files."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import flipsets
from flipsets.batch.output.files import FILE_FORMATS
from flipsets.errors import DataError, ProblemError
from flipsets.options import Cuts
from flipsets.problem import Problem
from flipsets.results import STATUSES
from flipsets.tables.source import Block

FORMAT, VERSION = "flipsets-run", 1


def manifest_of(problem: Problem, data_hash: str, stated: dict[str, Any], file_format: str) -> dict[str, Any]:
    """The part that is known before any row is solved. `stated` holds the options that shape the output."""
    if file_format not in FILE_FORMATS:
        raise ProblemError(f"format: expected csv or parquet, got {file_format!r}")
    return {
        "format": FORMAT,
        "version": VERSION,
        "options": stated | {"format": file_format},
        "inputs": {"problem": problem.hash, "data": data_hash},
        "versions": library_versions(),
    }


@cache
def library_versions() -> dict[str, str]:
    from flipsets.solvers import solver_versions

    libraries = {name: metadata.version(name) for name in ("numpy", "numba", "polars")}
    return {"flipsets": flipsets.__version__, **libraries, **solver_versions()}


def rows_hash(blocks: Iterable[Block]) -> str:
    """SHA-256 of the values and labels of data that did not come from a file."""
    digest = hashlib.sha256()
    for block in blocks:
        texts = [cells.tolist() for cells in block.applicants.texts.values()]
        labels = [cells.to_list() for cells in block.labels.values()]
        digest.update(
            block.applicants.values.tobytes() + ascii((texts, labels, block.applicants.faults)).encode()
        )
    return digest.hexdigest()


def read_manifest(path: Path) -> dict[str, Any]:
    """A run.json, or a checkpoint, which has the sizes of the files in place of their hashes."""
    try:
        manifest: dict[str, Any] = json.loads(path.read_bytes())
        later = manifest["format"] == FORMAT and manifest["version"] > VERSION
        sound = not later and _is_sound(manifest)
    except (ValueError, KeyError, TypeError, RecursionError):
        later = sound = False
    if later:
        raise DataError(
            f"{path}: format version {manifest['version']!r} is from a later release; upgrade Flipsets"
        )
    if not sound:
        raise DataError(f"{path}: this is not the record of a Flipsets run, or it is damaged")
    return manifest


def _is_sound(manifest: Mapping[str, Any]) -> bool:
    """Whether it has all that its readers take for granted."""
    options = manifest["options"]
    return (
        (manifest["format"], manifest["version"]) == (FORMAT, VERSION)
        and all(isinstance(manifest[part], dict) for part in ("inputs", "versions", "counts", "files"))
        and all(isinstance(manifest["counts"][status], int) for status in STATUSES)
        and options["format"] in FILE_FORMATS
        and options["cuts"] in tuple(Cuts)
        and isinstance(options["prove"], bool)
        and isinstance(options["groups"], list)
        and all(isinstance(name, str) for name in options["groups"])
    )


def refuse_another_run(
    folder: Path, found: Mapping[str, Any], wanted: Mapping[str, Any], *, same_versions: bool = False
) -> None:
    """Refuse a folder whose manifest has other inputs or options."""
    for part in ("inputs", "options", "versions") if same_versions else ("inputs", "options"):
        for key, value in wanted[part].items():
            if (other := found[part].get(key)) != value:
                what = (
                    f"its {key} differs" if part == "inputs" else f"{key} was {other!r}, and is now {value!r}"
                )
                raise DataError(f"{folder}: it holds a different run ({what}); choose another folder")

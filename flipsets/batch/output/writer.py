"""Writing a run folder so that an interruption at any moment loses only the last few rows.

Rows are appended to files in the `unfinished` folder, and a checkpoint says how much of each is whole.
At the end the files move up, run.json last: a folder that has a run.json is finished.
"""

import io
import json
import os
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from flipsets.batch.output import files
from flipsets.batch.output.files import CERTIFICATES, MANIFEST, PROBLEM, UNFINISHED
from flipsets.batch.output.manifest import read_manifest, refuse_another_run
from flipsets.batch.output.run import Run
from flipsets.batch.output.tables import TABLES, Tabulated, schema
from flipsets.errors import DataError, FlipsetsError
from flipsets.problem import Problem
from flipsets.results import STATUSES

CHECKPOINT, LOCK = "checkpoint.json", "lock"
#: Exists while a process writes, and so outlives one that dies.
WRITING = "writing"
CHECKPOINT_SECONDS = 1.0
_APPENDED = (*(f"{name}.csv" for name in TABLES), CERTIFICATES)


class Writer:
    """Appends rows after those that an earlier attempt saved. `manifest` says which run this is.

    `after_crash` says that an earlier attempt's process died, so that one of the rows may have killed it.
    """

    def __init__(self, folder: Path, problem: Problem, manifest: Mapping[str, Any], stack: ExitStack) -> None:
        self.work, self.problem = folder / UNFINISHED, problem
        self.state: dict[str, Any] = {**manifest, "counts": {}, "files": {}}
        self.schemas = {name: schema(name, problem, manifest["options"]["groups"]) for name in TABLES}
        if (self.work / CHECKPOINT).exists():
            saved = read_manifest(self.work / CHECKPOINT)
            refuse_another_run(folder, saved, manifest, same_versions=True)
            if all(_size(self.work / name) >= size for name, size in saved["files"].items()):
                self.state |= {key: saved[key] for key in ("counts", "files")}
        self.after_crash = (self.work / WRITING).exists()
        if not self.after_crash:
            (self.work / WRITING).touch()
            stack.callback((self.work / WRITING).unlink, missing_ok=True)
        self.files = {name: stack.enter_context((self.work / name).open("ab", 0)) for name in _APPENDED}
        for name, file in self.files.items():
            file.truncate(self.state["files"].get(name, 0))
        if not self.state["files"]:
            self.restart()
        self.checkpoint()

    def restart(self) -> None:
        """Drop any rows, and leave only the headers."""
        self.state |= {"counts": dict.fromkeys(STATUSES, 0), "files": {}}
        self.checkpoint()
        for file in self.files.values():
            file.truncate(0)
        self._append({f"{name}.csv": files.csv_header(self.schemas[name]) for name in TABLES}, self.counts)

    @property
    def counts(self) -> list[int]:
        return [self.state["counts"][status] for status in STATUSES]

    def add(self, part: Tabulated) -> None:
        data = {CERTIFICATES: b"".join(files.certificate_lines(part))}
        for name in TABLES:
            files.csv_columns(name, part).write_csv(buffer := io.BytesIO(), include_header=False)
            data[f"{name}.csv"] = buffer.getvalue()
        self._append(data, np.bincount(part.answers.status, minlength=len(STATUSES)).tolist())
        if time.monotonic() > self.saved_at + CHECKPOINT_SECONDS:
            self.checkpoint()

    def _append(self, data: Mapping[str, bytes], counts: list[int]) -> None:
        for name, content in data.items():
            rest = memoryview(content)
            while rest:
                rest = rest[self.files[name].write(rest) :]
        # One assignment, so that Ctrl-C cannot part the sizes from the counts.
        self.state = self.state | {
            "counts": {
                status: old + new for status, old, new in zip(STATUSES, self.counts, counts, strict=True)
            },
            "files": {
                name: self.state["files"].get(name, 0) + len(data.get(name, b"")) for name in _APPENDED
            },
        }

    def checkpoint(self) -> None:
        for file in self.files.values():
            os.fsync(file.fileno())
        _write_json(self.work / CHECKPOINT, self.state, 2)
        self.saved_at = time.monotonic()

    def seal(self) -> None:
        """Make every file of the finished run, still inside the `unfinished` folder."""
        file_format = self.state["options"]["format"]
        for name in TABLES if file_format == "parquet" else ():
            with files.replacing(self.work / f"{name}.parquet") as file:
                scan = files.scan_table(self.work / f"{name}.csv", self.schemas[name])
                scan.sink_parquet(file, row_group_size=2**17)
        _write_json(self.work / PROBLEM, self.problem.document, None)
        hashes = {name: files.file_hash(self.work / name) for name in files.file_names(file_format)}
        _write_json(self.work / MANIFEST, self.state | {"files": hashes}, 2)


@contextmanager
def writing(folder: Path, problem: Problem, manifest: Mapping[str, Any]) -> Iterator[Writer | None]:
    """A writer for the rest of this run, or None if no row is left. Leaving without an error finishes it."""
    work = folder / UNFINISHED
    with _refusing(folder):
        if _is_finished(folder, manifest) and not work.exists():
            yield None
            return
        with _holding(work):
            if _is_finished(folder, manifest):  # another run got there first, or died while clearing up
                yield None
            elif (work / MANIFEST).exists():  # sealed, but not all moved up
                refuse_another_run(folder, read_manifest(work / MANIFEST), manifest)
                yield None
            else:
                with _appending(folder, problem, manifest) as writer:
                    yield writer
            for name in (*files.file_names(manifest["options"]["format"]), MANIFEST):
                if not (folder / name).exists():
                    os.replace(work / name, folder / name)


@contextmanager
def _appending(folder: Path, problem: Problem, manifest: Mapping[str, Any]) -> Iterator[Writer]:
    with ExitStack() as stack:
        writer = Writer(folder, problem, manifest, stack)
        try:
            yield writer
        except FlipsetsError:
            if not any(writer.counts):  # a refused command must not block its correction
                stack.close()
                shutil.rmtree(writer.work, ignore_errors=True)
            raise
        finally:
            with suppress(OSError, ValueError):  # on a full disk, the last checkpoint stands
                writer.checkpoint()
        writer.seal()


@contextmanager
def _holding(work: Path) -> Iterator[None]:
    """Make and lock the `unfinished` folder, and remove it when all goes well.

    Folders that were made only to hold it go too, if they end up empty.
    """
    made = [parent for parent in work.parents if not parent.exists()]
    try:
        work.mkdir(parents=True, exist_ok=True)
        with FileLock(work / LOCK, timeout=0):
            yield
        shutil.rmtree(work, ignore_errors=True)
    finally:
        with suppress(OSError):
            for parent in made:
                parent.rmdir()


@contextmanager
def _refusing(folder: Path) -> Iterator[None]:
    """Turn a failure to write into one line."""
    try:
        yield
    except Timeout:
        raise DataError(
            f"{folder}: another run is writing here; wait for it, or choose another folder"
        ) from None
    except OSError as error:
        started = os.path.isdir(folder / UNFINISHED)
        remedy = "once that is put right, the same command resumes" if started else "choose another folder"
        raise DataError(f"{folder}: cannot be written: {error.strerror or error}; {remedy}") from None


def _is_finished(folder: Path, manifest: Mapping[str, Any]) -> bool:
    """Whether the folder holds this very run. Anything else that writing would replace is refused."""
    if (folder / MANIFEST).exists():
        run = Run.open(folder)
        refuse_another_run(folder, run.manifest, manifest)
        for name in run.changed_files():
            raise DataError(f"{folder}: {name} has changed since this run finished; choose another folder")
        return True
    if not (folder / UNFINISHED / MANIFEST).exists():
        for name in (*files.file_names(manifest["options"]["format"]), "report.html"):
            if os.path.lexists(folder / name):
                raise DataError(f"{folder}: it already holds a file {name}; choose another folder")
    return False


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else -1


def _write_json(path: Path, content: Any, indent: int | None) -> None:
    with files.replacing(path) as file:
        file.write(json.dumps(content, indent=indent).encode() + b"\n")

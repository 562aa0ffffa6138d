"""Reading a run's four files side by side, in bounded memory."""

from collections import Counter
from collections.abc import Iterator
from itertools import count, islice, zip_longest

import polars as pl

from flipsets.batch.input_checks import repeated_hashes
from flipsets.batch.output import files
from flipsets.batch.output.run import Run, reading
from flipsets.batch.output.tables import TableName
from flipsets.batch.verification.rows import Rows
from flipsets.errors import DataError

SLICE_ROWS = 200_000  # of each table, in memory at once
CERTIFICATE_LINES = 1_000  # read at once
TASK_ROWS = 1_000
_CERTIFICATES = {"id": pl.String, "text": pl.Binary}
_MOST_STRAYS = 20  # named one by one


class _Lines:
    """A file with any number of lines for each id, in the order of the rows."""

    def __init__(self, kind: str, chunks: Iterator[pl.DataFrame], empty: pl.DataFrame) -> None:
        self.kind, self._chunks, self._unclaimed = kind, chunks, empty
        self._last = empty  # the lines that were read last

    def claim(self, ids: pl.Series) -> pl.DataFrame:
        """The lines of the next rows. Reading stops when it has gone past them."""
        wanted, chunks = pl.col("id").is_in(ids.implode()).fill_null(False), [self._unclaimed]
        while self._last.is_empty() or not self._last.filter(wanted).is_empty():
            if (chunk := next(self._chunks, None)) is None:
                break
            chunks.append(chunk)
            self._last = chunk.tail(100)  # not one line, which might be a stray
        lines = pl.concat(chunks)
        self._unclaimed = lines.remove(wanted)
        return lines.filter(wanted)

    def strays(self) -> Iterator[str]:
        """A failure for the lines that no row claimed."""
        ids = pl.concat([self._unclaimed["id"], *(chunk["id"] for chunk in self._chunks)])
        ids = ids.fill_null("(none)").unique(maintain_order=True)
        for id in ids.head(_MOST_STRAYS):
            yield f"{self.kind}, id {id}: a line belongs to no row, or is out of order"
        if len(ids) > _MOST_STRAYS:
            yield f"{self.kind}: so do the lines of {len(ids) - _MOST_STRAYS:,} more ids"


def read_tasks(run: Run, failures: list[str]) -> Iterator[Rows]:
    """The run's rows, a task at a time. What belongs to no row, or to two, is added to `failures`."""
    with reading(run.path("flipsets")):
        no_lines = pl.DataFrame(schema=run.scan("flipsets").collect_schema())
    actions = _Lines("action", _table_chunks(run, "flipsets"), no_lines)
    proofs = _Lines("certificate", _certificate_chunks(run), pl.DataFrame(schema=_CERTIFICATES))
    counts, hashes = Counter[str](), [pl.Series(dtype=pl.UInt64)]
    for results, applicants in zip_longest(_table_chunks(run, "results"), _table_chunks(run, "applicants")):
        if results is None or applicants is None or not results["id"].equals(applicants.to_series()):
            raise DataError("the results and the applicants do not list the same ids")
        ids = results["id"]
        hashes.append(ids.hash())
        counts.update(dict(results["status"].value_counts().rows()))
        yield from _cut(results, applicants, actions.claim(ids), proofs.claim(ids))
    failures += [f"decision, id {id}: it is listed twice" for id in _repeated_ids(run, hashes)]
    failures += [*actions.strays(), *proofs.strays()]
    if counts != Counter(run.manifest["counts"]):
        failures.append("decision: the counts by status are not those in run.json")


def _cut(
    results: pl.DataFrame, applicants: pl.DataFrame, lines: pl.DataFrame, proofs: pl.DataFrame
) -> Iterator[Rows]:
    """One slice, as tasks."""
    task_of = results.select("id", task=pl.int_range(pl.len()) // TASK_ROWS).unique("id", keep="first")
    lines_of, proofs_of = (
        frame.join(task_of, on="id", maintain_order="left").partition_by(
            "task", as_dict=True, include_key=False
        )
        for frame in (lines, proofs)
    )
    parts = zip(results.iter_slices(TASK_ROWS), applicants.iter_slices(TASK_ROWS), strict=True)
    for task, (summaries, people) in enumerate(parts):
        yield Rows(
            summaries, people, lines_of.get((task,), lines.clear()), proofs_of.get((task,), proofs.clear())
        )


def _table_chunks(run: Run, name: TableName) -> Iterator[pl.DataFrame]:
    """Skipping to a slice is quick, whereas a streaming query reads hundreds of megabytes ahead."""
    with reading(run.path(name)):
        for start in count(0, SLICE_ROWS):
            if (chunk := run.scan(name).slice(start, SLICE_ROWS).collect(engine="streaming")).is_empty():
                return
            yield chunk


def _certificate_chunks(run: Run) -> Iterator[pl.DataFrame]:
    with reading(path := run.folder / files.CERTIFICATES):
        lines = ((id, text) for id, _, text in files.read_certificates(path))
        while chunk := list(islice(lines, CERTIFICATE_LINES)):
            yield pl.DataFrame(chunk, _CERTIFICATES, orient="row")


def _repeated_ids(run: Run, hashes: list[pl.Series]) -> list[str]:
    if not len(suspects := repeated_hashes(hashes)):
        return []
    alike = run.scan("results").select("id").filter(pl.col("id").hash().is_in(pl.Series(suspects).implode()))
    ids = alike.collect(engine="streaming")["id"]
    return ids.filter(~ids.is_first_distinct()).to_list()

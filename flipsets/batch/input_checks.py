"""What is checked over the whole input before any row is solved."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flipsets.applicants import Applicants, Column
from flipsets.arrays import Floats
from flipsets.errors import DataError
from flipsets.problem import Problem
from flipsets.space.decimals import decimal_places
from flipsets.space.evaluation import Evaluation
from flipsets.spec import show
from flipsets.tables.convert import to_applicants
from flipsets.tables.source import Source
from flipsets.tables.table import Chunk

TOLERANCE = 1e-6  # relative; float32 models differ by less from one machine to another


def repeated_hashes(parts: Sequence[pl.Series]) -> NDArray[np.uint64]:
    """The hashes that occur more than once in one or more parts."""
    hashes = np.concatenate([part.to_numpy() for part in parts])
    hashes.sort()
    return np.unique(hashes[1:][hashes[1:] == hashes[:-1]])


def refuse_duplicate_ids(source: Source, name: str) -> None:
    """Only a hash of each id is held; ids whose hashes meet are then compared in full."""
    suspects = repeated_hashes([block.labels[name].fill_null("").hash() for block in source.blocks(())])
    seen: dict[str, int] = {}
    for block in source.blocks(()) if len(suspects) else ():
        ids = block.labels[name].fill_null("")
        for row in np.flatnonzero(np.isin(ids.hash().to_numpy(), suspects)).tolist():
            number = block.start + row + 1
            if (earlier := seen.setdefault(ids[row], number)) != number:
                with source.refusing():
                    raise DataError(
                        f"duplicate id {ids[row]!r} in rows {earlier} and {number} of column {name!r}; "
                        "make the ids unique, or leave out --id to number the rows"
                    )


def _todays_scores(problem: Problem, applicants: Applicants) -> Floats:
    with np.errstate(all="ignore"):
        scores = Evaluation(problem.columns, applicants.values).value(problem.space.score)
    return np.broadcast_to(scores, len(applicants))


@dataclass(order=True)
class _Gap:
    """By how much more than the tolerance a row's stated value differs from the model's."""

    size: float = 0.0
    row: int = 0
    ours: float = 0.0
    theirs: float = 0.0


def refuse_other_scores(problem: Problem, source: Source, name: str) -> None:
    """The column must hold the model's scores or probabilities, to as many decimals as it has."""
    link, places, compared = problem.model.link, 0.0, 0
    gaps = {"score": _Gap()} | ({"probability": _Gap()} if link else {})
    for block in source.blocks():
        chunk = Chunk({name: block.labels[name]}, len(block.applicants))
        stated = to_applicants(chunk, (Column(name),), source.table.decimal)
        for row, fault in stated.faults.items():
            raise DataError(f"--check-score: row {block.start + row + 1}: {fault}")
        scores = _todays_scores(problem, block.applicants)
        usable = np.isfinite(scores) & np.isfinite(stated.values[0])
        usable[list(block.applicants.faults)] = False
        if not len(rows := np.flatnonzero(usable)):
            continue
        theirs, compared = stated.values[0, rows], compared + len(rows)
        places = max(places, float(decimal_places(theirs).max()))
        if ((theirs < 0) | (theirs > 1)).any() or places == 0:
            gaps.pop("probability", None)
        for quantity in gaps:
            ours = (
                scores[rows] if quantity == "score" or not link else np.array([link(s) for s in scores[rows]])
            )
            excess = np.abs(ours - theirs) - TOLERANCE * (1 + np.abs(ours))
            k = int(excess.argmax())
            gaps[quantity] = max(
                gaps[quantity], _Gap(excess[k], block.start + rows[k] + 1, ours[k], theirs[k])
            )
    if not compared:
        raise DataError(f"--check-score: no row has both a value in {name!r} and a score from the model")
    quantity, gap = min(gaps.items(), key=lambda entry: entry[1])
    if gap.size > 0.5 * 10**-places:
        raise DataError(
            f"--check-score: in row {gap.row}, {name} is {show(gap.theirs)} but the model's {quantity} is "
            f"{gap.ours:.10g}; this is not the model or the data that produced that column"
        )

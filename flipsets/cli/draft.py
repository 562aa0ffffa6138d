"""A first problem file, guessed from the data and the model. Nothing in it is actionable."""

import math
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from flipsets.actions import ActionSet
from flipsets.applicants import Applicants, Column
from flipsets.arrays import Floats
from flipsets.columns import find_columns
from flipsets.decision import Cutoff, Decision
from flipsets.errors import DataError
from flipsets.loaders import load_model
from flipsets.models import Levels, Model
from flipsets.problem_file import problem_from_table
from flipsets.spec import show
from flipsets.tables import Reading
from flipsets.tables.convert import join_applicants
from flipsets.tables.source import Source

SAMPLE_ROWS = 200_000
STEPS = 100  # at most, between a feature's bounds
_CODE = re.compile(r"-[1-9]|-?9+[5-9]")


def draft_problem(
    data: Path, reading: Reading, table: Mapping[str, Any], approve: str | None, base: Path
) -> str:
    """`table` is the [model] table. Its paths start from the working folder; those written, from `base`."""
    model = load_model(table["file"], **{key: value for key, value in table.items() if key != "file"})
    decision = Decision.parse(approve or "score >= 0")
    columns = find_columns([model], ActionSet(), decision)
    people = _sample(Source(data, columns, (), reading))
    special = {
        c.name: _likely_codes(v) for c, v in zip(columns, people.values, strict=True) if c.levels is None
    }
    everywhere = sorted({code for codes in special.values() for code in codes})
    for name, kept in model.special_bins.items():
        special[name] = list(kept.codes) or special.get(name) or everywhere
    model = model.for_special_codes({name: tuple(codes) for name, codes in special.items()})
    cutoff = decision.cutoff(model)
    sign, scores = cutoff.sign if approve else 0, _scores(model, people)
    paths = {key: _relative(Path(table[key]), base) for key in ("file", "feature_map") if key in table}
    lines = [
        f"# Drafted by `flipsets init` from {len(people):,} rows. Its figures are guesses: check them.",
        "# Nothing is actionable yet. Set actionable = true for what an applicant can change.",
        "",
        *_spread(model, scores),
        *(_approve(approve, cutoff, scores) if approve else _examples(model, scores)),
        "# max_changes = 3",
        "",
        "[model]",
        *(f"{_key(key)} = {_toml(value)}" for key, value in {**table, **paths}.items()),
        "",
        "[cost]",
        # A reference is read with no options, and must have no bad cell.
        *(
            ['type = "l1"', 'scale = "range"']
            if people.faults or reading != Reading()
            else _percentiles(data, base)
        ),
    ]
    for j, column in enumerate(columns):
        lines += ["", f"[features.{_key(column.name)}]", "actionable = false"]
        if column.levels is not None:
            lines += _category(model, column, people.texts[j].tolist())
        else:
            lines += _number(model, people, j, special[column.name], sign)
    lines += [
        "",
        "# [[rules]]",
        '# name = "cash budget"',
        '# require = "action(savings) - action(debt) <= 5000"',
    ]
    text = "\n".join([*lines, ""])
    problem_from_table({"approve": "score >= 0", **tomllib.loads(text)}, base, model)
    return text


def _sample(source: Source) -> Applicants:
    parts = []
    for block in source.blocks():
        if block.start >= SAMPLE_ROWS:
            break
        parts.append(block.applicants)
    if not len(people := join_applicants(parts)):
        raise DataError(f"{source.path}: there are no rows to take types and bounds from")
    return people


def _scores(model: Model, people: Applicants) -> Floats:
    """Those of the rows that the model can score."""
    usable = people.take(np.setdiff1d(np.arange(len(people)), list(people.faults)))
    scores = model.score(usable.raw(usable.values))
    return scores[np.isfinite(scores)]


def _spread(model: Model, scores: Floats) -> Iterator[str]:
    if not len(scores):
        yield "# The model can score none of these rows; `flipsets solve` says why."
        return
    marks = {"score": np.quantile(scores, [0, 0.5, 1]).tolist()}
    if model.link:
        marks["probability"] = sorted(map(model.link, marks["score"]))
    for name, (low, middle, high) in marks.items():
        yield f"# The {name} runs from {low:.4g} to {high:.4g}, with a median of {middle:.4g}."


def _approve(approve: str, cutoff: Cutoff, scores: Floats) -> list[str]:
    margins = cutoff.sign * (scores - cutoff.value)
    met = int((margins > 0 if cutoff.strict else margins >= 0).sum())
    return [f"approve = {_toml(approve)}  # {met:,} of the {len(scores):,} scored rows meet this"]


def _examples(model: Model, scores: Floats) -> list[str]:
    examples = [f"class == {label}" for label in model.classes.labels] if model.classes else []
    if model.link and model.classes:
        examples += ["probability < 0.2", "probability >= 0.8"]
    else:
        middle = show(float(f"{np.median(scores):.3g}")) if len(scores) else "0"
        examples += [f"score >= {middle}", f"score < {middle}"]
    return [
        "# Required: who is approved. Many credit models predict default, so check which way this one runs.",
        *(
            [f"# The probability is that of class {_toml(model.classes.labels[1])}."]
            if model.link and model.classes
            else []
        ),
        *(f"# approve = {_toml(example)}" for example in examples),
        "# Given one of these as --approve, `flipsets init` also guesses each feature's direction.",
    ]


def _percentiles(data: Path, base: Path) -> list[str]:
    return [
        'type = "total_percentile"  # or max_percentile, log_percentile, l1, l2, count',
        f"reference = {_toml(_relative(data, base))}  # the population that percentiles are taken in",
    ]


def _category(model: Model, column: Column, seen: list[str | None]) -> list[str]:
    transforms = [item.transform for item in model.inputs if item.feature == column.name]
    tables, present = [table for table in transforms if isinstance(table, Levels)], set(filter(None, seen))
    takes_any = all(math.isfinite(table.other) for table in tables)
    levels = [*(column.levels or ()), *(sorted(present) if takes_any else ())]
    # An imputer's own level, such as "Unknown", is nothing that a person can move to.
    fills = {
        level
        for level in levels
        if level not in present and all(table.values.get(level) == table.missing for table in tables)
    }
    levels = [level for level in levels if level not in fills] or levels
    return [
        'type = "category"  # or "ordinal", with the values in order',
        f"values = {_toml([*dict.fromkeys(levels)])}",
    ]


def _number(model: Model, people: Applicants, j: int, codes: list[float], sign: int) -> Iterator[str]:
    column = people.values[j]
    values = column[np.isfinite(column) & ~np.isin(column, codes)]
    if not len(values):
        yield "# The data has no usable value."
    elif np.isin(values, (0, 1)).all():
        yield 'type = "boolean"'
    else:
        whole = bool((values == np.rint(values)).all())
        low, high, step = _grid(values, whole)
        yield f'type = "{"integer" if whole else "real"}"'
        yield f"min = {low:f}  # the data runs from {show(values.min())} to {show(values.max())}"
        yield from (f"max = {high:f}", f"step = {step:f}")
    if len(values):
        trend = _trend(model, people, j, values)
        direction = {1: "increase", -1: "decrease", 0: "any"}[trend * sign]
        how = {1: "rises with it", -1: "falls as it rises", 0: "has no steady trend in it"}[trend]
        yield f'direction = "{direction}"  # any, increase or decrease; the score {how}'
    if codes:
        yield f"special = {_toml(codes)}  # these look like codes, not amounts"
    if share := np.isnan(column).mean():
        yield f"# {share:.1%} are missing, and frozen unless when_missing = {{ to = ..., cost = ... }}."


def _likely_codes(column: Floats) -> list[float]:
    """A few numbers like -9 below amounts that are never negative, or like 98 and 9999 far above them."""
    distinct = np.unique(column[np.isfinite(column)])
    codes = [
        value for value in {*distinct[:4].tolist(), *distinct[-3:].tolist()} if _CODE.fullmatch(show(value))
    ]
    rest = np.setdiff1d(distinct, codes)
    if len(rest) < 3:
        return []
    return sorted(code for code in codes if code < 0 <= rest[0] or abs(code) > 3 * np.abs(rest).max())


def _grid(values: Floats, whole: bool) -> tuple[Decimal, Decimal, Decimal]:
    """Round bounds around all but far outliers, and a step of 1, 2 or 5 times a power of ten."""
    (low, high), least, most = np.quantile(values, [0.005, 0.995]).tolist(), values.min(), values.max()
    reach = high - low or math.inf
    low, high = (least if low - least <= reach else low), (most if most - high <= reach else high)
    smallest = max((high - low) / STEPS, 1.0 if whole else 0.0) or 1.0
    power = Decimal(10) ** math.floor(math.log10(smallest))
    step = next(power * k for k in (1, 2, 5, 10) if power * k >= Decimal(show(float(smallest))))
    first, last = math.floor(Decimal(show(float(low))) / step), math.ceil(Decimal(show(float(high))) / step)
    return (first * step).normalize(), (last * step).normalize(), step.normalize()


def _trend(model: Model, people: Applicants, j: int, values: Floats) -> int:
    """1 if the score never falls as this column rises over a sample of rows, -1 if it never rises, else 0."""
    ladder = np.unique(np.quantile(values, np.linspace(0, 1, 11), method="nearest"))
    rows = people.take(np.repeat(np.arange(min(len(people), 50)), len(ladder)))
    rows.values[j] = np.resize(ladder, len(rows))
    changes = np.diff(model.score(rows.raw(rows.values)).reshape(-1, len(ladder)))
    return int((changes > 0).any()) - int((changes < 0).any())


def _relative(path: Path, base: Path) -> str:
    return (path if path.is_absolute() else Path(os.path.relpath(path.resolve(), base.resolve()))).as_posix()


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _toml(name)


def _toml(value: Any) -> str:
    if isinstance(value, str):
        escaped = value.replace("\\", "\\\\").replace('"', '\\"')
        return '"' + "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in escaped) + '"'
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{_key(key)} = {_toml(entry)}' for key, entry in value.items())} }}"
    return show(value).lower()

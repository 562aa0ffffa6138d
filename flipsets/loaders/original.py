"""The fitted object behind a model: its own predictions, and a check that the model agrees with them."""

import importlib.util
import pickle
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flipsets.errors import ModelError
from flipsets.floats import above
from flipsets.loaders.columns import Raw
from flipsets.models import UNDEFINED, Additive, Levels, Model, Quantity, Trees
from flipsets.models.model import Columns

_SMALL_NUMBERS = (0.0, 1.0, -3.0, 7.25, 60.0)
_LARGE_NUMBERS = (1e3, -1e4, 1e6, -1e7, 1e9)


@contextmanager
def quietly() -> Iterator[None]:
    """Libraries warn about feature names and unknown categories, which the loaders have dealt with."""
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        yield


@dataclass(frozen=True, eq=False)
class Fitted:
    """`whole` is what the user gave. Its score is that of `final` after `steps`, by way of `reader`."""

    whole: Any
    steps: tuple[Any, ...]
    final: Any
    reader: Callable[[Any, Quantity, Any], Any]
    raws: tuple[Raw, ...]
    labels: tuple[str, ...] | None  # the library's names for the raw columns, if it was fitted on a frame

    def __reduce__(self) -> tuple[Any, ...]:
        import cloudpickle  # a pipeline often holds a lambda, which pickle itself refuses

        return _restore, (cloudpickle.dumps(vars(self)),)

    def predict(self, quantity: Quantity, columns: Columns) -> NDArray[Any]:
        count = len(next(iter(columns.values())))
        if not count:
            return np.zeros(0)
        with quietly(), ExitStack() as stack:
            if getattr(self.final, "estimators_", None) is not None:
                from joblib import parallel_config

                # A forest's threads add their trees in whichever order they finish.
                stack.enter_context(parallel_config(backend="sequential"))
            data = self._table([columns.get(raw.name, np.zeros(count)) for raw in self.raws])
            if quantity == "class" and hasattr(self.whole, "classes_"):
                result = self.whole.predict(data) == self.whole.classes_[1]
            elif quantity == "probability" and hasattr(self.whole, "classes_"):
                result = self.whole.predict_proba(data)[:, 1]
            else:
                for step in self.steps:
                    data = step.transform(data)
                result = self.reader(self.final, quantity, data)
        return np.asarray(result, np.int64 if quantity == "class" else float).reshape(count)

    def _table(self, columns: list[NDArray[Any]]) -> Any:
        filled = [
            np.where(np.equal(column, np.array(None)), np.array(raw.blank), column)
            if column.dtype == object
            else column
            for raw, column in zip(self.raws, columns, strict=True)
        ]
        if self.labels is None and not any(raw.categories for raw in self.raws):
            return np.column_stack(filled)
        labels = self.labels or range(len(columns))
        if importlib.util.find_spec("pandas") is None:
            import polars

            series = (c.tolist() if c.dtype == object else c for c in columns)
            return polars.DataFrame(dict(zip(map(str, labels), series, strict=True)))
        import pandas

        def typed(raw: Raw, column: NDArray[Any]) -> Any:
            if raw.categories is None:
                return pandas.Series(column, dtype=object) if column.dtype == object else column
            codes = {level: code for code, level in enumerate(raw.categories)}
            return pandas.Categorical.from_codes([codes.get(v, -1) for v in column.tolist()], raw.categories)

        return pandas.DataFrame(dict(zip(labels, map(typed, self.raws, filled), strict=True)))


def _restore(state: bytes) -> Fitted:
    """Only ever given what `Fitted.__reduce__` wrote, on its way to a worker."""
    with quietly():
        return Fitted(**pickle.loads(state))


def probe_rows(
    model: Model, count: int, seed: int = 0, numbers: Sequence[float] = _SMALL_NUMBERS
) -> dict[str, NDArray[Any]]:
    """Rows that the model accepts: its levels and codes, `numbers`, and values at and beside its thresholds."""
    random, columns = np.random.default_rng(seed), {}
    values: dict[str, list[Any]] = {name: [] for name in model.features}
    for index, item in enumerate(model.inputs):
        if isinstance(item.transform, Levels):
            values[item.feature] += [*item.transform.values, None, "an unseen level"]
            continue
        edges = np.array(item.transform.edges)
        if isinstance(model.form, Trees) and item.transform.is_affine:
            edges = model.form.thresholds(index)
        edges = edges[(abs(edges) < 1e15) & (abs(edges) > 1e-300)]  # others overflow or vanish in a scaler
        values[item.feature] += [*edges, *above(edges), *item.transform.codes, np.nan, *numbers]
    pools = {
        name: np.array(list(dict.fromkeys(own)), object if None in own else float)
        for name, own in values.items()
    }
    for item in model.inputs:
        pools[item.feature] = pools[item.feature][item.transform(pools[item.feature]) != UNDEFINED]
    for name, pool in pools.items():
        if not len(pool):
            raise ModelError(f"the model accepts no value of feature {name!r}")
        columns[name] = random.permutation(np.resize(random.permutation(pool), count))
    return columns


def reconcile(model: Model, original: Fitted) -> None:
    """Refuse a model that its library contradicts, as it would after a change in a private attribute."""
    rows = probe_rows(model, 64)
    if isinstance(model.form, Trees):
        allowed: Any = 4 * model.form.rounding
    else:
        # Large numbers show a cap that tracing missed. They get their own rows, as they widen the tolerance.
        large = probe_rows(model, 32, numbers=_SMALL_NUMBERS + _LARGE_NUMBERS)
        rows = {name: np.append(column, large[name]) for name, column in rows.items()}
        intercept = model.form.intercept if isinstance(model.form, Additive) else 0.0
        allowed = 2 * model.noise * (1 + abs(intercept) + abs(model.inputs_of(rows)).sum(axis=0))
    ours = model.score(rows)
    checks: list[tuple[Quantity, Any, Any]] = [("score", ours, allowed)]
    if model.link:
        checks.append(("probability", np.array([model.link(score) for score in ours]), 1e-4 + allowed))
    for quantity, expected, tolerance in checks:
        theirs = original.predict(quantity, rows)
        if len(wrong := np.flatnonzero(~(abs(theirs - expected) <= tolerance))):
            raise ModelError(
                f"{model.source} cannot be read exactly: on a test row its own {quantity} is "
                f"{theirs[wrong[0]]:.17g}, and the one read from it {expected[wrong[0]]:.17g}"
            )

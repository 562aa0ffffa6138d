"""The builder gives a canonical, immutable model."""

import numpy as np
import pytest

from flipsets.solvers import MilpBuilder


def test_repeats_are_summed_and_zeros_dropped():
    builder = MilpBuilder()
    x = builder.add_binaries(3, cost=[1, 2, 3])
    builder.add_row([2, 0, 2, 1, 1], [1, 5, 2, 4, -4], upper=9)
    builder.add_row([])
    builder.add_cost(x[:2], 10)
    milp = builder.build()
    assert [milp.row(0), milp.row(1)] == [[(0, 5), (2, 3)], []]
    assert milp.cost.tolist() == [11, 12, 3]


def test_many_rows_at_once_equal_one_at_a_time():
    single, bulk = MilpBuilder(), MilpBuilder()
    x, _ = single.add_binaries(600), bulk.add_binaries(600)
    pairs = np.column_stack([x[1:], x[:-1]])
    for pair in pairs:
        single.add_row(pair, [1, -1], upper=0)
    bulk.add_rows(599, np.arange(599)[:, None], pairs, [1, -1], upper=0)
    first, second = single.build(), bulk.build()
    assert first.row(598) == [(598, -1), (599, 1)]
    for field in ("starts", "indices", "coefficients", "row_lower", "row_upper"):
        assert np.array_equal(getattr(first, field), getattr(second, field))


def test_a_built_model_does_not_change():
    builder = MilpBuilder()
    weights = np.ones(2)
    builder.add_row(builder.add_binaries(2, names=["a", "b"]), weights, lower=1)
    first = builder.build()
    weights[0] = 7
    builder.add_row([builder.add_column()], upper=3, name="cap")
    second = builder.build()
    assert (first.n_columns, first.n_rows, first.row(0)) == (2, 1, [(0, 1), (1, 1)])
    assert (second.row(0), second.column_names, second.row_names) == (
        first.row(0),
        ("a", "b", ""),
        ("", "cap"),
    )
    with pytest.raises(ValueError, match="read-only"):
        first.upper[0] = 2


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda b: b.add_row([2]), "column 2 does not exist"),
        (lambda b: b.add_cost([-1], 1), "column -1 does not exist"),
        (lambda b: b.add_rows(1, [1], [0]), "row 1 does not exist"),
        (lambda b: b.add_row([0], np.inf), "infinite or NaN"),
        (lambda b: b.add_row([0], lower=np.nan), "bound is NaN"),
        (lambda b: b.add_column(upper=-np.inf), "wrong side"),
    ],
)
def test_mistakes_are_refused(mistake, message):
    builder = MilpBuilder()
    builder.add_binaries(2)
    with pytest.raises(ValueError, match=message):
        mistake(builder)
        builder.build()

"""Whatever a problem states, a sound run reads back as it was solved, and verifies."""

import os
import random

import pytest

from flipsets import Cuts
from flipsets.batch import verify
from tests.certificates.cases import random_case


@pytest.mark.parametrize("seed", range(5 * int(os.environ.get("FLIPSETS_SEEDS", "1"))))
@pytest.mark.parametrize("form", ["additive", "trees", "network"])
def test_a_sound_run_reads_back_and_verifies(form, seed, tmp_path):
    case = random_case(rng := random.Random(seed), form)
    options = {"items": 3, "cuts": rng.choice(list(Cuts)), "prove": rng.random() < 0.3}
    run = case.problem.solve_many([case.applicant] * 2, **options).save(
        tmp_path, rng.choice(["csv", "parquet"])
    )
    assert run[1] == case.problem.solve(case.applicant, **options)
    assert not run[1].reason.startswith("solving failed")
    assert verify(tmp_path).failures == []

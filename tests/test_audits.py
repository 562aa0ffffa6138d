"""Published audits of real credit data, row by row where the rows are known."""

import polars as pl
import pytest

import flipsets
from flipsets.batch import verify


def audit(data, problem, applicants, folder):
    batch = flipsets.Problem.from_file(data / problem).solve_many(data / applicants)
    batch.save(folder)
    assert verify(folder).failures == []
    return batch.results


@pytest.mark.parametrize(("penalty", "denied", "stuck"), [(1, 2941, 0), (100, 2845, 36), (500, 2275, 1802)])
def test_ustun_2019(data, tmp_path, penalty, denied, stuck):
    status = audit(
        data, f"taiwan/ustun2019_l1_{penalty}.toml", "taiwan/credit_processed.csv", tmp_path / "run"
    )["status"]
    assert ((status == "recourse").sum(), (status == "infeasible").sum()) == (denied - stuck, stuck)
    assert (status == "approved").sum() == 30_000 - denied


@pytest.mark.parametrize(("name", "stuck"), [("german", 17), ("heloc", 727)])
def test_kothari_2024(data, tmp_path, name, stuck):
    status = audit(data, f"{name}/kothari2024.toml", f"{name}/{name}_binary.csv", tmp_path / "run")["status"]
    assert status.to_list() == pl.read_csv(data / name / "kothari2024.expected.csv")["status"].to_list()
    assert (status == "infeasible").sum() == stuck

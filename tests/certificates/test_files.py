"""Saved certificates: the stand-alone checker, the sample of format 1, and damaged files."""

import json
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from flipsets import FlipsetsError
from flipsets.certificates import Certificate, certifier, checker
from tests.certificates.cases import either_side
from tests.examples import APPLICANT, two_features

SAMPLE = Path(__file__).parents[1] / "samples" / "v1" / "certificate.json"
JUNK = [None, True, 0, -1, 2, 0.5, 1e308, 10**400, "", "x", "1/3", "\x1b[2J", [], [[]], {}, {"a": 1}]


def test_a_copy_of_the_checker_runs_with_nothing_installed(tmp_path):
    certificate = two_features({"max_increase": 0.2}, {"max_decrease": 0.3}).solve(APPLICANT).certificate
    certificate.save(tmp_path / "good.json")
    Certificate(certificate.problem, certificate.record | {"applicant": {"income": 4, "debt": 2}}).save(
        tmp_path / "bad.json"
    )
    command = [sys.executable, "-I", "-S", shutil.copy(checker.__file__, tmp_path)]
    good, both = (
        subprocess.run(command + files, cwd=tmp_path, capture_output=True, text=True)
        for files in (["good.json"], ["bad.json", "good.json"])
    )
    assert (good.returncode, good.stdout) == (0, "good.json: accepted\n")
    assert (both.returncode, both.stderr) == (1, "")
    assert both.stdout.startswith("bad.json: rejected: proof step 1: the best score, 6.7, is not short\n")
    loaded = Certificate.load(tmp_path / "good.json")
    assert (loaded.claim, loaded.best_score, loaded.shortfall, loaded.verify()) == (
        "infeasible",
        4.7,
        0.3,
        True,
    )
    assert "The best score that can be reached is 4.7, 0.3 short of the cut-off." in repr(loaded)
    assert not Certificate.load(tmp_path / "bad.json").verify()


def test_the_sample_of_format_1_still_verifies():
    assert Certificate.load(SAMPLE).verify()


@pytest.mark.parametrize(
    "text",
    [
        None,
        "",
        "[]",
        "[" * 100_000,
        SAMPLE.read_text().replace("flipsets-certificate", "other"),
        SAMPLE.read_text().replace('"version": 1', '"version": 2', 1),
    ],
    ids=["absent", "empty", "list", "deep", "format", "version"],
)
def test_what_is_not_a_certificate(tmp_path, text):
    if text is not None:
        (tmp_path / "c.json").write_text(text)
    with pytest.raises(FlipsetsError, match=r"c\.json"):
        Certificate.load(tmp_path / "c.json")


def damaged(rng, value):
    """A copy with one part replaced, removed or doubled."""
    if not value or not isinstance(value, dict | list) or rng.random() < 0.05:
        return rng.choice(JUNK)
    copy, key = value.copy(), rng.choice([*value] if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.08:
        del copy[key]
    elif isinstance(copy, list) and rng.random() < 0.08:
        copy.append(copy[key])
    else:
        copy[key] = damaged(rng, copy[key])
    return copy


def check_rehashed(document, record):
    reader = checker.Checker(document)
    reader.check_record(record | {"problem": reader.problem.hash})


@pytest.mark.parametrize("form", ["additive", "trees", "network"])
def test_damage_gives_a_verdict_and_nothing_else(form, tmp_path):
    rng, rejected = random.Random(7), 0
    for _ in range(4):
        case = either_side(rng, form)[1]
        record = certifier(case.problem).infeasible(case.applicant)
        for _ in range(60):
            for fault in (
                certifier(case.problem).check_record(damaged(rng, record)),
                checker.fault_of(check_rehashed, damaged(rng, case.problem.document), record),
            ):
                assert fault is None or (fault.isprintable() and 0 < len(fault) <= 300)
                rejected += fault is not None
        for _ in range(10):
            saved = {"format": checker.FORMAT, "certificate": record, "problem": case.problem.document}
            (tmp_path / "c.json").write_text(json.dumps(damaged(rng, saved)))
            try:
                Certificate.load(tmp_path / "c.json").verify()
            except FlipsetsError:
                rejected += 1
    assert rejected > 200

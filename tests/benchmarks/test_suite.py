import json

import highspy
import numpy as np
import polars as pl
import pytest

from benchmarks import generated, results, scaling
from benchmarks.__main__ import main
from benchmarks.harness import Instance, Suite
from benchmarks.peers import contests
from benchmarks.peers.environments import Peer, UnavailableError
from benchmarks.results import Seconds, Share, Table, Times, at_least, under
from tests.examples import L_APPLICANT, lender


def test_a_section_runs_alone_without_the_data(tmp_path, monkeypatch):
    monkeypatch.delenv("FLIPSETS_DATA", raising=False)
    assert main(["--quick", "audits", "--out", str(tmp_path)]) == 0
    record = json.loads((tmp_path / "quick" / "audits.json").read_text())
    assert record["tables"]["audits"]["rows"][0][0] == "German, the demo"
    assert record["machine"]["highspy"] in (tmp_path / "quick" / "audits.md").read_text()


def test_different_costs_are_a_fault():
    suite = Suite(True, None)
    suite.check_costs("same", [1, np.inf, np.nan], [1 + 1e-9, np.inf, 3])
    suite.check_costs("cheaper", [1], [1.001])
    suite.check_costs("infeasible", [np.inf], [2])
    assert [fault.split(":")[0] for fault in suite.faults] == ["cheaper", "infeasible"]


def test_figures_never_flatter():
    assert str(Share(0.9999)) == "99.9%"
    assert at_least(Times(999.9), 1000) == "1,000x, **missed**"
    assert under(Seconds(0.0019), 0.002) == "under 2 ms, met"


def test_the_docs_take_only_sound_results(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("A\n<!-- table: good -->old<!-- end -->\nB\n<!-- table: bad -->kept<!-- end -->\n")
    results.save(tmp_path, "one", [Table("good", ("Time",), [(Seconds(0.5),)])], [])
    results.save(tmp_path, "two", [Table("bad", ("Time",), [(Seconds(1),)])], ["costs differ"])
    assert results.rewrite(page, tmp_path).endswith("no sound result for bad")
    once = page.read_text()
    assert "| 500 ms |" in once and "kept" in once and "old" not in once
    results.rewrite(page, tmp_path)
    assert page.read_text() == once


def test_generated_instances_are_seeded():
    first, second = (generated.linear(10, 10) for _ in range(2))
    assert first.problem.hash == second.problem.hash
    assert first.people.equals(second.people)
    assert len(first.denied) == pytest.approx(0.6 * generated.ROWS, rel=0.02)


def test_exported_programs_have_the_stated_optima(tmp_path):
    scaling.export(Suite(True, None, only="10 levels"), tmp_path)
    optima = json.loads((tmp_path / "optima.json").read_text())
    assert len(optima) == scaling.EXPORTED_ROWS
    for file, cost in optima.items():
        highs = highspy.Highs()
        highs.setOptionValue("output_flag", False)
        highs.readModel(str(tmp_path / file))
        highs.run()
        assert highs.getObjectiveValue() == pytest.approx(cost, rel=1e-4)


def test_a_peers_actions_are_replayed_and_priced():
    """The optimum is an income of 17; 16 is denied."""
    points = [[L_APPLICANT | {"income": income}] for income in (17, 19, 16)] + [[]]
    instance = Instance("L", lender(), pl.DataFrame([L_APPLICANT] * 4))
    contest = contests.Contest("one", instance, {"rows": [0, 1, 2, 3], "seconds": 1, "points": points}, 1)
    suite, speed, quality = Suite(True, None), Table("speed", ()), Table("quality", ())
    contests._judge(suite, "peer", contest, speed, quality)
    actions, rejected, missed, cheaper, equal, dearer = quality.rows[0][2:8]
    assert (actions, rejected, missed, cheaper, equal, dearer) == (3, 1, 2, 1, 1, 0)
    assert not suite.faults


def test_a_missing_python_names_its_setting():
    with pytest.raises(UnavailableError, match="FLIPSETS_PYTHON_1_0"):
        Peer("absent", "1.0", ("absent==1",)).interpreter()

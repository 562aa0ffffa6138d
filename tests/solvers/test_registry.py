"""Specs, plug-ins and their errors."""

import subprocess
import sys

import pytest

from flipsets.errors import FlipsetsError
from flipsets.solvers import available_solvers, get_solver, register_solver, registry, split_specs
from tests.solvers.doubles import Breaks
from tests.solvers.instances import cover


def test_split_specs():
    assert split_specs("search, highs[a=1,b=2],pyomo:cbc[c=3],") == [
        "search",
        "highs[a=1,b=2]",
        "pyomo:cbc[c=3]",
    ]


def test_options_in_the_spec_and_in_keywords():
    solver = get_solver(" highs[presolve=off, mip_rel_gap=0.01] ", mip_allow_restart=True)
    assert solver.backend.options == {"presolve": "off", "mip_rel_gap": 0.01, "mip_allow_restart": True}
    assert get_solver(solver.name).backend == solver.backend
    assert get_solver(solver) is solver


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("higs", r"did you mean 'highs'\? Available: highs, cbc, pyomo:highs, pyomo:cbc"),
        ("zzz", "highs, cbc, pyomo:highs"),
        ("pyomo:no_such_solver", "cannot find it.*pyomo:highs"),
        ("highs[presolve]", "key=value"),
        ("highs[presolve=off", "key=value"),
        ("highs[threads=1,threads=1]", "each key once"),
        ("highs[isolate=2]", "true or false"),
        ("", "write NAME"),
        (Breaks, "not a solver"),
        (None, "not a solver"),
    ],
)
def test_bad_specs(spec, message, capfd):
    with pytest.raises(FlipsetsError, match=message):
        get_solver(spec)
    assert capfd.readouterr() == ("", "")


def test_registered_solver(monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})
    register_solver("mine", Breaks)
    assert "mine" in available_solvers()
    assert get_solver("mine[how=gently]").backend == Breaks("gently")
    with pytest.raises(FlipsetsError, match="unexpected keyword argument 'why'"):
        get_solver("mine[why=1]")
    with pytest.raises(FlipsetsError, match="new name"):
        register_solver("highs", Breaks)


def test_entry_point(tmp_path, monkeypatch):
    package = tmp_path / "plug-1.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Name: plug\nVersion: 1\n")
    (package / "entry_points.txt").write_text(
        "[flipsets.solvers]\nplug = flipsets.solvers.highs:HighsSolver\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert "plug" in available_solvers()
    assert get_solver("plug").solve(cover()).objective == 3


def test_versions_import_no_solver():
    script = (
        "import sys; from flipsets.solvers import solver_versions;"
        "versions = solver_versions(); print(sorted(versions), set(versions) & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed == "['cbcbox', 'highspy', 'pulp', 'pyomo'] set()\n"


def test_highs_runs_after_other_code_used_more_threads():
    script = (
        "import highspy; from flipsets.solvers import *;"
        "h = highspy.Highs(); h.silent(); h.setOptionValue('threads', 2); h.addVar(0, 1); h.run();"
        "b = MilpBuilder(); b.add_row(b.add_binaries(2, cost=1), lower=1);"
        "print(get_solver('highs').solve(b.build()).stop)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "optimal\n"

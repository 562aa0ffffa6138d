"""The checker as a program of its own."""

import ast
import json
import sys
from pathlib import Path

import pytest

from flipsets.certificates import checker

SAMPLE = Path(__file__).parents[2] / "samples" / "v1" / "certificate.json"
GOOD = SAMPLE.read_text()
FALSE = GOOD.replace('"applicant": {"income": 3.0', '"applicant": {"income": 4.0')


def test_it_imports_the_standard_library_only():
    nodes = [*ast.walk(ast.parse(Path(checker.__file__).read_text()))]
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    assert {name.partition(".")[0] for name in modules} <= sys.stdlib_module_names


def run(capsys, monkeypatch, *paths):
    """The exit status and the lines that it prints."""
    monkeypatch.setattr(sys, "argv", ["checker.py", *map(str, paths)])
    with pytest.raises(SystemExit) as stop:
        exec(checker.__loader__.get_code(checker.__name__), {"__name__": "__main__"})
    return stop.value.code, capsys.readouterr().out.splitlines()


def test_the_sample_of_format_1_is_accepted(capsys, monkeypatch):
    assert run(capsys, monkeypatch, SAMPLE) == (0, [f"{SAMPLE}: accepted"])


def test_one_rejected_file_fails_the_run(tmp_path, capsys):
    (path := tmp_path / "false.json").write_text(FALSE)
    assert checker.main([str(SAMPLE)]) == 0
    assert checker.main([str(path), str(SAMPLE)]) == 1
    _, rejected, accepted = capsys.readouterr().out.splitlines()
    assert rejected.startswith(f"{path}: rejected: proof step ")
    assert accepted == f"{SAMPLE}: accepted"


def test_no_file_gives_the_usage(capsys):
    assert checker.main([]) == 2
    assert capsys.readouterr().out.startswith("usage: ")


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (None, "file: No such file"),
        ("", "malformed (JSONDecodeError"),
        ("[]", "malformed"),
        ("[" * 100_000, "malformed (RecursionError"),
        (GOOD.replace("flipsets-certificate", "other"), "file: not a Flipsets certificate"),
        (GOOD.replace('"version": 1', '"version": 2', 1), "version: "),
    ],
    ids=["absent", "empty", "list", "deep", "format", "version"],
)
def test_what_is_not_a_certificate(tmp_path, capsys, text, fault):
    if text is not None:
        (tmp_path / "c.json").write_text(text)
    assert checker.main([str(tmp_path / "c.json")]) == 1
    assert f"c.json: rejected: {fault}" in capsys.readouterr().out


def test_the_limit_on_size(tmp_path, monkeypatch):
    assert checker.MAX_BYTES == 536_870_912
    monkeypatch.setattr(checker, "MAX_BYTES", SAMPLE.stat().st_size)
    (longer := tmp_path / "c.json").write_bytes(SAMPLE.read_bytes() + b" ")
    assert checker.fault_of(checker.check_file, SAMPLE) is None
    assert "it has more than" in checker.fault_of(checker.check_file, longer)


def test_a_rejection_is_one_short_printable_line(tmp_path):
    saved = json.loads(GOOD)
    saved["certificate"]["best"]["action"] = {"é\x1b[2J\n" + "x" * 1000: 1}
    (path := tmp_path / "c.json").write_text(json.dumps(saved))
    assert checker.fault_of(checker.check_file, path) == "best: é?[2J?".ljust(300, "x")

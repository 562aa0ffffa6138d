"""Input past a stated limit is refused in one line, under a cap on memory and CPU time."""

import json
import subprocess
import sys
from pathlib import Path

import xlsxwriter

from flipsets import limits
from flipsets.certificates import checker
from flipsets.tables import delimited, sheets

HEAD = 'approve = "score >= 1"\n[cost]\ntype = "l1"\n[model]\n'
SOUND = HEAD + "coefficients = { x = 1 }\n"
CAPPED = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
from flipsets.cli import main
print([main(["solve", *words]) for words in json.loads(sys.argv[1])])
"""


def rule(text):
    return f'[[rules]]\nrequire = "{text} >= 0"\n'


def test_each_limit_refuses(tmp_path):
    past = "past the limit"
    problems = [
        (SOUND + "".join(f"[features.x{i}]\n" for i in range(limits.FEATURES + 1)), past),
        (SOUND + f'[features.x]\ntype = "integer"\nvalues = {list(range(limits.LEVELS + 1))}', past),
        (SOUND + rule("x") * (limits.RULES + 1), past),
        (SOUND + rule("x + " * limits.RULE_LENGTH + "x"), past),
        (SOUND + rule("-(" * 60 + "x" + ")" * 60), past),
        (SOUND + rule("(" * 5000 + "x" + ")" * 5000), "cannot be read"),
        (SOUND + "[features.x]\nvalues = " + "[" * 100_000, "cannot be read"),
        (HEAD + 'file = "huge.json"', past),
        (HEAD + 'file = "deep.json"', "deep.json"),
    ]
    files = {f"{i}.toml": text for i, (text, _) in enumerate(problems)}
    files |= {"sound.toml": SOUND, "x.csv": "x\n1\n", "deep.json": '{"a":' * 100_000}
    files |= {"long.csv": "x\n" + "1" * 3 * delimited.LINE_LENGTH, "wide.csv": "x" + ",y" * delimited.COLUMNS}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        (sheet := book.add_worksheet()).write("A1", "x")
        sheet.write("XFD1048576", "stray")
    cases = [([f"{i}.toml", "x.csv"], message) for i, (_, message) in enumerate(problems)]
    cases += [(["sound.toml", name], past) for name in ("long.csv", "wide.csv", "far.xlsx")]
    cases += [(["sound.toml", "x.csv", "--items", str(limits.ITEMS + 1)], past)]
    command = [sys.executable, "-c", CAPPED, json.dumps([words for words, _ in cases])]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert ended.stdout.strip() == str([2] * len(cases)), ended.stderr[-2000:]
    for (_, message), line in zip(cases, ended.stderr.splitlines(), strict=True):
        assert message in line and len(line) < 400


def test_the_page_states_every_limit():
    page = (Path(__file__).parents[2] / "docs" / "limits.md").read_text()
    stated = [value for name, value in vars(limits).items() if name.isupper()]
    stated += [delimited.LINE_LENGTH, delimited.COLUMNS, sheets.SHEET_CELLS, sheets.UNPACKED_BYTES]
    for value in [*stated, checker.MAX_STEPS, checker.MAX_BYTES]:
        assert f"| {value:,} " in page or f"| {value // 2**20:,} MiB" in page

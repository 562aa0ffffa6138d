"""The examples in the README and the manual run, in order, page by page.

A TOML block with a title is written to that file. Shell commands run on the pages in `WITH_COMMANDS`.
"""

import re
import shlex
from pathlib import Path

import pytest

from flipsets.cli import main

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```', re.DOTALL | re.MULTILINE)
PAGES = [
    page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if "```python" in page.read_text()
]
WITH_COMMANDS = ("tutorial.md",)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names, previous = {"__name__": "__docs__"}, None
    for language, title, text in BLOCK.findall(page.read_text()):
        if title:
            Path(title).write_text(text)
        elif language == "python":
            capsys.readouterr()
            exec(compile(text, page.name, "exec"), names)
        elif language == "text" and previous == "python" and page.name == "README.md":
            assert text.split() == capsys.readouterr().out.split()
        elif language == "sh" and page.name in WITH_COMMANDS:
            for line in text.splitlines():
                assert main(shlex.split(line, comments=True)[1:]) == 0
        previous = language


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)", (ROOT / "README.md").read_text()))
    assert listed == {page.name for page in ROOT.glob("docs/*.md")} - {"index.md"}

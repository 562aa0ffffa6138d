"""Tables of figures: as JSON, as Markdown, and in the marked places of the documentation."""

import json
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from flipsets.compare.machine import machine
from flipsets.compare.summary import duration


class Seconds(float):
    def __str__(self) -> str:
        return duration(self)


class Times(float):
    def __str__(self) -> str:
        return f"{self:.1f}x" if self < 20 else f"{float(f'{self:.3g}'):,.0f}x"


class Share(float):
    def __str__(self) -> str:
        return f"{int(self * 1000 + 1e-9) / 10:g}%"  # rounded down, so that 100% means all


def at_least(value: float, target: float) -> str:
    return f"{type(value)(target)}, {'met' if value >= target else '**missed**'}".replace(".0x", "x")


def under(value: float, target: float) -> str:
    return f"under {type(value)(target)}, {'met' if value < target else '**missed**'}"


def _show(cell: Any) -> str:
    return "" if cell is None else f"{cell:,}" if type(cell) is int else str(cell)


@dataclass
class Table:
    name: str
    columns: tuple[str, ...]
    rows: list[tuple[Any, ...]] = field(default_factory=list)

    def add(self, *cells: Any) -> None:
        """A line, filled up with blanks. It is echoed, because a table can take minutes."""
        self.rows.append(cells + (None,) * (len(self.columns) - len(cells)))
        print("  " + " | ".join(map(_show, cells)), file=sys.stderr, flush=True)

    def markdown(self) -> str:
        numeric = [
            any(isinstance(cell, int | float) for cell in cells) for cells in zip(*self.rows, strict=True)
        ]
        lines = [self.columns, ["--:" if right else "---" for right in numeric], *self.rows]
        return "\n".join(f"| {' | '.join(map(_show, line))} |" for line in lines)


def _describe(setting: dict[str, str]) -> str:
    rest = dict(setting)
    hardware = f"{rest.pop('processor')}, {rest.pop('cores')} cores, {rest.pop('system')}"
    return f"{hardware}; {', '.join(f'{name} {version}' for name, version in rest.items())}."


def save(folder: Path, section: str, tables: list[Table], faults: list[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    record = {
        "machine": machine(),
        "faults": faults,
        "tables": {t.name: {"columns": t.columns, "rows": t.rows, "markdown": t.markdown()} for t in tables},
    }
    (folder / f"{section}.json").write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
    parts = [f"# {section}", _describe(record["machine"]), *(f"FAULT: {fault}" for fault in faults)]
    parts += [f"## {table.name}\n\n{table.markdown()}" for table in tables]
    (folder / f"{section}.md").write_text("\n\n".join(parts) + "\n", encoding="utf-8")


def rewrite(page: Path, folder: Path) -> str:
    """Put each saved table between `<!-- table: NAME -->` and `<!-- end -->`, unless its run had a fault."""
    records = [json.loads(path.read_text(encoding="utf-8")) for path in sorted(folder.glob("*.json"))]
    sound = [record for record in records if not record["faults"]]
    tables = {name: table["markdown"] for record in sound for name, table in record["tables"].items()}
    if sound:
        tables["machine"] = "\n\n".join(dict.fromkeys(_describe(record["machine"]) for record in sound))
    marked = re.compile(r"<!-- table: ([\w-]+) -->.*?<!-- end -->", re.DOTALL)

    def fill(match: re.Match[str]) -> str:
        name = match[1]
        return f"<!-- table: {name} -->\n\n{tables[name]}\n\n<!-- end -->" if name in tables else match[0]

    text = page.read_text(encoding="utf-8")
    page.write_text(marked.sub(fill, text), encoding="utf-8")
    stale = [name for name in marked.findall(text) if name not in tables]
    return f"Rewrote {page.name}" + (f"; no sound result for {', '.join(stale)}" if stale else "")

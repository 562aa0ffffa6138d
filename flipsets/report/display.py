"""A result or a flipset for a terminal, a notebook, Markdown or LaTeX. Users' text stays text in each."""

import html
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from flipsets.errors import FlipsetsError, suggest
from flipsets.report.text import visible
from flipsets.report.wording import HEADINGS, PROVED, UNDECIDED, Wording, brief, standing
from flipsets.results import Flipset, Item, Result, Status

Line = Sequence[str]
_TEXT_COLUMNS = 2  # the option's number and the feature; the others align right
_MARKDOWN = re.compile(r"[\\`*\[\]|~$#!@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_LATEX = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    | {character: "{" + character + "}" for character in "[]*"}  # after \\, these would be its arguments
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


@dataclass(frozen=True)
class _Sheet:
    """What every style shows: a heading, sentences, a table with a block of lines per item, and notes."""

    heading: str = ""
    lead: Line = ()
    header: Line = ()
    blocks: Sequence[Sequence[Line]] = ()
    notes: Line = ()

    def escaped(self, escape: Callable[[str], str]) -> "_Sheet":
        def each(line: Line) -> Line:
            return [escape(visible(text)) for text in line]

        blocks = [[each(line) for line in block] for block in self.blocks]
        return _Sheet(self.heading, each(self.lead), self.header, blocks, each(self.notes))

    @property
    def lines(self) -> list[Line]:
        return [line for block in self.blocks for line in block]


def render(shown: Any, style: str) -> str:
    """A `Result` or a `Flipset` as "text", "html", "markdown" or "latex"."""
    if style not in _STYLES:
        raise FlipsetsError(f"unknown style {style!r}; {suggest(style, _STYLES)}")
    words = Wording(shown.problem)
    return _STYLES[style](_result(shown, words) if isinstance(shown, Result) else _flipset(shown, words))


def _result(result: Result, words: Wording) -> _Sheet:
    lead = []
    if result.score is not None and result.status is not Status.INVALID:
        today = words.outcome(result.score)[0]
        lead.append(f"The {words.quantity} is {today} today; approval needs {words.requirement}.")
    if result.status is Status.INFEASIBLE:
        lead.append(PROVED)
        if (proof := result.certificate) and proof.best_score is not None:
            lead.append(words.best(proof.best_score, proved=proof.best_is_proved))
    elif result.status is Status.NONE_FOUND:
        lead.append(UNDECIDED)
    if result.reason and result.status is not Status.INFEASIBLE:
        lead.append(f"Reason: {result.reason}")
    if result.status not in (Status.APPROVED, Status.INVALID):
        lead += words.circumstances(result.failed, result.broken, result.frozen)
    table = _flipset(result.flipset, words) if result.flipset else _Sheet()
    heading = f"{HEADINGS[result.status]} [{result.status}]" if result.status in _NAMED else ""
    return _Sheet(heading or HEADINGS[result.status], lead, table.header, table.blocks, table.notes)


#: Statuses whose name in the tables differs from their heading.
_NAMED = (Status.INFEASIBLE, Status.NONE_FOUND)


def _flipset(flipset: Flipset, words: Wording) -> _Sheet:
    if not flipset:
        return _Sheet(lead=["The flipset is empty."])
    timed = ["Time"] if words.problem.actions.time else []
    header = ["Option", "Feature", "Now", "Required", *timed, "Cost", words.quantity.capitalize(), "Margin"]
    blocks = [list(_lines(number, item, words, len(header))) for number, item in enumerate(flipset, 1)]
    notes = [standing([item.optimal for item in flipset], flipset.complete)]
    if any(item.effects for item in flipset):
        notes.append("An effect follows from the actions above it, and costs nothing.")
    return _Sheet(header=header, blocks=blocks, notes=notes)


def _lines(number: int, item: Item, words: Wording, width: int) -> Iterator[Line]:
    time = [] if item.periods is None else [words.duration(item.periods)]
    first, totals = str(number), [*time, brief(item.cost), *words.outcome(item.score)]
    for change in item.changes:
        own = change.kind == "action"
        values = [words.value(change.feature, cell, exact=own) for cell in (change.old, change.new)]
        line = [first, words.label(change.feature) + ("" if own else " (effect)"), *values, *totals]
        yield line + [""] * (width - len(line))
        first, totals = "", []


def _text(sheet: _Sheet) -> str:
    from rich.cells import cell_len

    sheet = sheet.escaped(str)
    lines = [sheet.header, *sheet.lines] if sheet.blocks else []
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]

    def pad(column: int, cell: str) -> str:
        space = " " * (widths[column] - cell_len(cell))
        return cell + space if column < _TEXT_COLUMNS else space + cell

    table = ["  ".join(pad(*cell) for cell in enumerate(line)).rstrip() for line in lines]
    parts = ([sheet.heading, *sheet.lead], table, sheet.notes)
    return "\n\n".join(text for part in parts if (text := "\n".join(filter(None, part))))


def _html(sheet: _Sheet) -> str:
    sheet = sheet.escaped(html.escape)

    def row(line: Line, tag: str) -> str:
        sides = ["left"] * _TEXT_COLUMNS + ["right"] * len(line)
        cells = (f'<{tag} style="text-align:{sides[i]}">{cell}</{tag}>' for i, cell in enumerate(line))
        return f"<tr>{''.join(cells)}</tr>"

    bodies = "".join(
        f'<tbody style="border-top:1px solid #8886">{"".join(row(line, "td") for line in block)}</tbody>'
        for block in sheet.blocks
    )
    parts = [
        f"<p><strong>{sheet.heading}</strong></p>" if sheet.heading else "",
        *(f"<p>{sentence}</p>" for sentence in sheet.lead),
        f"<table><thead>{row(sheet.header, 'th')}</thead>{bodies}</table>" if bodies else "",
        *(f"<p><small>{note}</small></p>" for note in sheet.notes),
    ]
    # The classes keep a notebook from typesetting the text between two dollar signs.
    return f'<div class="flipsets tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _markdown(sheet: _Sheet) -> str:
    sheet = sheet.escaped(lambda text: html.escape(_MARKDOWN.sub(r"\\\g<0>", text), quote=False))
    rule = [":--" if i < _TEXT_COLUMNS else "--:" for i in range(len(sheet.header))]
    table = "\n".join(f"| {' | '.join(line)} |" for line in (sheet.header, rule, *sheet.lines))
    parts = [sheet.heading and f"**{sheet.heading}**", " ".join(sheet.lead), table if sheet.blocks else ""]
    return "\n\n".join(filter(None, [*parts, " ".join(sheet.notes)])) + "\n"


def _latex(sheet: _Sheet) -> str:
    """A plain `tabular`, which needs no package."""
    sheet = sheet.escaped(lambda text: text.translate(_LATEX))
    table = [rf"\begin{{tabular}}{{{('l' * _TEXT_COLUMNS).ljust(len(sheet.header), 'r')}}}", r"\hline"]
    for block in ([sheet.header], *sheet.blocks):
        table += [*(" & ".join(line) + r" \\" for line in block), r"\hline"]
    heading = sheet.heading and rf"\textbf{{{sheet.heading.translate(_LATEX)}}}"
    parts = [heading, "\n".join(sheet.lead), "\n".join([*table, r"\end{tabular}"]) if sheet.blocks else ""]
    return "\n\n".join(filter(None, [*parts, "\n".join(sheet.notes)])) + "\n"


_STYLES: Mapping[str, Callable[[_Sheet], str]] = {
    "text": _text,
    "html": _html,
    "markdown": _markdown,
    "latex": _latex,
}

"""A result or a flipset for a terminal, a notebook, Markdown or LaTeX. Users' text stays text in each."""

import html
import re
from collections.abc import Callable, Mapping

from flipsets.errors import FlipsetsError, suggest
from flipsets.report.latex import to_latex
from flipsets.report.outline import TEXT_COLUMNS, Line, Outline, outline_of
from flipsets.results import Flipset, Result

_MARKDOWN = re.compile(r"[\\`*\[\]|~$#!@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")


def render(shown: Result | Flipset, style: str) -> str:
    """A `Result` or a `Flipset` as "text", "html", "markdown" or "latex"."""
    if style not in _STYLES:
        raise FlipsetsError(f"unknown style {style!r}; {suggest(style, _STYLES)}")
    return _STYLES[style](outline_of(shown))


def _text(outline: Outline) -> str:
    from rich.cells import cell_len

    outline = outline.escaped(str)
    lines = [outline.header, *outline.lines] if outline.blocks else []
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]

    def pad(column: int, cell: str) -> str:
        space = " " * (widths[column] - cell_len(cell))
        return cell + space if column < TEXT_COLUMNS else space + cell

    table = ["  ".join(pad(*cell) for cell in enumerate(line)).rstrip() for line in lines]
    parts = ([outline.heading, *outline.lead], table, outline.notes)
    return "\n\n".join(text for part in parts if (text := "\n".join(filter(None, part))))


def _html(outline: Outline) -> str:
    outline = outline.escaped(html.escape)

    def row(line: Line, tag: str) -> str:
        sides = ["left"] * TEXT_COLUMNS + ["right"] * len(line)
        cells = (f'<{tag} style="text-align:{sides[i]}">{cell}</{tag}>' for i, cell in enumerate(line))
        return f"<tr>{''.join(cells)}</tr>"

    bodies = "".join(
        f'<tbody style="border-top:1px solid #8886">{"".join(row(line, "td") for line in block)}</tbody>'
        for block in outline.blocks
    )
    parts = [
        f"<p><strong>{outline.heading}</strong></p>" if outline.heading else "",
        *(f"<p>{sentence}</p>" for sentence in outline.lead),
        f"<table><thead>{row(outline.header, 'th')}</thead>{bodies}</table>" if bodies else "",
        *(f"<p><small>{note}</small></p>" for note in outline.notes),
    ]
    # The classes keep a notebook from typesetting the text between two dollar signs.
    return f'<div class="flipsets tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _markdown(outline: Outline) -> str:
    outline = outline.escaped(lambda text: html.escape(_MARKDOWN.sub(r"\\\g<0>", text), quote=False))
    rule = [":--" if i < TEXT_COLUMNS else "--:" for i in range(len(outline.header))]
    table = "\n".join(f"| {' | '.join(line)} |" for line in (outline.header, rule, *outline.lines))
    parts = [
        outline.heading and f"**{outline.heading}**",
        " ".join(outline.lead),
        table if outline.blocks else "",
    ]
    return "\n\n".join(filter(None, [*parts, " ".join(outline.notes)])) + "\n"


_STYLES: Mapping[str, Callable[[Outline], str]] = {
    "text": _text,
    "html": _html,
    "markdown": _markdown,
    "latex": to_latex,
}

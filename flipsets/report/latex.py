"""A result or a flipset as LaTeX that needs no package, and compiles whatever the user's text holds."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from flipsets.report.outline import CHANGE_COLUMNS, TEXT_COLUMNS, Line, Outline
from flipsets.report.text import visible

#: An article's text block at 10 points: characters across, with those that a column's padding takes, and lines down.
_PAGE_WIDTH, _PADDING, _PAGE_LINES = 69, 2.4, 36
#: The columns of a table whose cells wrap, and about how many characters fit across one.
_WRAPPED_COLUMNS, _CELL_WIDTH = r"lp{.3\linewidth}p{.23\linewidth}p{.23\linewidth}", 14
_MAY_BREAK, _NO_LIGATURE = "\n", "\t"  # marks that `visible` leaves in no text

_MATHS = {
    "≤": "leq", "≥": "geq", "≠": "neq", "≈": "approx", "∞": "infty", "Δ": "Delta", "Σ": "Sigma",
}  # fmt: skip
_ESCAPES = (
    {character: "\\" + character for character in "#$%&_{}"}
    | {character: "{" + character + "}" for character in "[]*"}  # after \\, these would be its arguments
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "'": r"\textquotesingle{}", "`": r"\textasciigrave{}"}
    | {'"': r"\texttt{\char34}", "\N{MINUS SIGN}": "$-$"}
    | {_MAY_BREAK: r"\allowbreak{}", _NO_LIGATURE: r"\kern0pt{}"}
    | {character: f"$\\{name}$" for character, name in _MATHS.items()}
)
#: What LaTeX sets in any engine and its default encoding: ASCII, most of Latin-1, and the euro sign.
_PLAIN = re.compile("[ -~À-ÏÑ-Ýß-ïñ-ýÿ£¥€°µ±]")
#: Sets any other character, or else its code point. pdfLaTeX would stop at one that no package has declared,
#: and the Unicode engines would leave out one that the font lacks.
_CHARACTER = r"""\providecommand{\flipsetschar}[2]{{\def\code{[U+#2]\allowbreak}\def\old{OT1}%
\ifdefined\Umathchar \iffontchar\font`#1 #1\else\code\fi
\else\ifcsname u8:\detokenize{#1}\endcsname
\expandafter\ifx\csname f@encoding\endcsname\old\fontencoding{T1}\selectfont\fi #1\else\code\fi\fi}}"""


class _Row(NamedTuple):
    source: str
    lines: int  # about how many it takes on the page


_RULE = _Row(r"\hline", 0)


def to_latex(outline: Outline) -> str:
    """Paragraphs and `tabular`s. A flipset that is longer than a page takes several."""
    parts = [
        outline.heading and rf"\textbf{{{_escape(outline.heading)}}}",
        "\n".join(map(_escape, outline.lead)),
        *(_tables(outline) if outline.blocks else ()),
        "\n".join(map(_escape, outline.notes)),
    ]
    text = "\n\n".join(filter(None, parts)) + "\n"
    return f"{_CHARACTER}\n{text}" if r"\flipsetschar" in text else text


def _escape(text: str, *, breakable: bool = False) -> str:
    text = unicodedata.normalize("NFC", visible(text))
    if breakable:  # a column's name is often one long word
        text = re.sub(rf"_|[^\s_]{{{_CELL_WIDTH}}}(?=[^\s_]{{4}})", rf"\g<0>{_MAY_BREAK}", text)
    text = re.sub(
        r"([-,<>])(?=\1)", rf"\1{_NO_LIGATURE}", text
    )  # two would be set as one dash or quotation mark
    return "".join(
        _ESCAPES.get(c) or (c if _PLAIN.match(c) else rf"\flipsetschar{{{c}}}{{{ord(c):04X}}}") for c in text
    )


def _tables(outline: Outline) -> Iterator[str]:
    """A line per change if that fits the page. If not, cells wrap, and an item's totals go below it."""
    header, columns = outline.header, zip(outline.header, *outline.lines, strict=True)
    if sum(max(map(len, column)) + _PADDING for column in columns) <= _PAGE_WIDTH:
        spec = ("l" * TEXT_COLUMNS).ljust(len(header), "r")
        rows = [row for block in outline.blocks for row in _plain_rows(block)]
    else:
        spec, header = _WRAPPED_COLUMNS, header[:CHANGE_COLUMNS]
        rows = [row for block in outline.blocks for row in _wrapped_rows(outline.header, block)]
    for page in _pages(rows):
        head = [rf"\begin{{flushleft}}\begin{{tabular}}{{{spec}}}", r"\hline", _row(header), r"\hline"]
        yield "\n".join([*head, *page, r"\end{tabular}\end{flushleft}"])


def _row(line: Line) -> str:
    return " & ".join(map(_escape, line)) + r" \\"


def _plain_rows(block: Sequence[Line]) -> Iterator[_Row]:
    yield from (_Row(_row(line), 1) for line in block)
    yield _RULE


def _wrapped_rows(header: Line, block: Sequence[Line]) -> Iterator[_Row]:
    for number, *cells in (line[:CHANGE_COLUMNS] for line in block):
        wrapped = (rf"\raggedright {_escape(cell, breakable=True)}" for cell in cells)
        height = math.ceil(max(map(len, cells)) / _CELL_WIDTH)
        yield _Row(" & ".join([number, *wrapped]) + r" \tabularnewline", height)
    totals = zip(header[CHANGE_COLUMNS:], block[0][CHANGE_COLUMNS:], strict=True)
    text = _escape("; ".join(f"{name} {value}" for name, value in totals))
    yield _Row(rf" & \multicolumn{{{CHANGE_COLUMNS - 1}}}{{l}}{{\itshape {text}}} \\", 1)
    yield _RULE


def _pages(rows: Sequence[_Row]) -> Iterator[list[str]]:
    page: list[str] = []
    used = 0
    for row, lines in rows:
        if lines and used and used + lines > _PAGE_LINES:
            yield page
            page, used = [], 0
        page.append(row)
        used += lines
    yield page

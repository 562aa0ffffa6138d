"""The label of a bin in a points table: intervals, levels, and the bins for missing, special and other."""

import ast
import re
from enum import Enum
from typing import Literal, NamedTuple

from flipsets.errors import ModelError

Dialect = Literal["optbinning", "scorecardpy", "toad"]

_NUMBER = r"[-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d{1,3})?|inf)"
_INTERVAL = re.compile(rf"([\[(])\s*({_NUMBER})\s*[,~]\s*({_NUMBER})\s*([\])])", re.IGNORECASE | re.ASCII)
# The items of a printed list or array: quoted text, which may be in np.str_(...), or a bare word.
_ITEM = re.compile(r"""np\.\w+\(|('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|(\])|([^\s,()\[\]]+)""")


class Kind(Enum):
    MISSING = "Missing"
    SPECIAL = "Special"
    OTHER = "else"


class Interval(NamedTuple):
    """The ends are kept as printed, since their digits say how they were rounded."""

    low: str
    high: str
    has_low: bool
    has_high: bool


_KEYWORDS: dict[Dialect, dict[str, Kind]] = {
    "optbinning": {"Missing": Kind.MISSING, "Special": Kind.SPECIAL},
    "scorecardpy": {"missing": Kind.MISSING},
    "toad": {"nan": Kind.MISSING, "": Kind.MISSING, "else": Kind.OTHER},
}


def is_number(text: str) -> bool:
    return re.fullmatch(_NUMBER, text.strip(), re.IGNORECASE | re.ASCII) is not None


def parse_bin(label: str, dialect: Dialect) -> list[Interval | Kind | str]:
    """What falls in a bin."""
    if dialect == "optbinning":
        if label.startswith(("[", "<")) and not (label.endswith(")") and _interval(label)):
            return list(_printed_array(label))
        parts = [label]
    elif dialect == "toad":
        parts = [label] if _interval(label) else label.split(",")
    else:
        parts = label.split("%,%")
    return [_KEYWORDS[dialect].get(part) or _interval(part) or part for part in parts]


def _interval(text: str) -> Interval | None:
    match = _INTERVAL.fullmatch(" ".join(text.split()).replace("\N{MINUS SIGN}", "-"))
    return match and Interval(match[2], match[3], match[1] == "[", match[4] == "]")


def _printed_array(label: str) -> list[str]:
    """The items of a list, or of a NumPy or pandas array, as Python prints it."""
    items: list[str] = []
    for quoted, end, word in _ITEM.findall(label.partition("[")[2]):
        if end:
            return items
        if word == "...":
            break
        try:
            items += [ast.literal_eval(quoted)] if quoted else [word] if word else []
        except SyntaxError:
            break
    raise ModelError(
        f"the bin {label!r:.60} is cut short: save the fitted scorecard with load_model(...).save(...)"
    )

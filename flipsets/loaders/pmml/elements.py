"""The small elements and attributes that every part of PMML uses."""

import math
import re
from collections.abc import Hashable
from xml.etree.ElementTree import Element

from flipsets.errors import ModelError
from flipsets.floats import below


def unsupported(what: str) -> ModelError:
    return ModelError(f"PMML {what!r:.120} is not supported")


def parts(element: Element) -> list[Element]:
    return [child for child in element if child.tag != "Extension"]


def number(text: str | None) -> float:
    value = float({"true": "1", "false": "0"}.get(text or "", text or ""))
    if not math.isfinite(value):
        raise ModelError(f"{text!r:.40} is not a finite number")
    return value


def array(text: str | None) -> list[str]:
    """The items of an Array: words, or text in double quotes."""
    items = re.findall(r'"((?:[^"\\]|\\.)*)"|(\S+)', text or "")
    return [word or quoted.replace('\\"', '"') for quoted, word in items]


def interval(element: Element) -> tuple[float, float]:
    """An Interval as low < x <= high."""
    closure = element.attrib["closure"]
    low = number(element.get("leftMargin")) if "leftMargin" in element.attrib else -math.inf
    high = number(element.get("rightMargin")) if "rightMargin" in element.attrib else math.inf
    is_open = closure.endswith("Open") and high < math.inf
    return float(below(low)) if closure.startswith("closed") else low, float(below(high)) if is_open else high


def table_column(mapping: Element, column: str) -> list[str]:
    """The cells of one column of a MapValues table."""
    tag = column.rpartition(":")[2]
    return [cell.text or "" for cell in mapping.iterfind("InlineTable/row/*") if cell.tag == tag]


def rescaling(model: Element) -> tuple[float, float]:
    """The factor and then the constant that a model's Target applies to its prediction."""
    target = {key: text for element in model.iterfind("Targets/Target") for key, text in element.items()}
    if others := target.keys() - {"field", "optype", "rescaleFactor", "rescaleConstant"}:
        raise unsupported(f"Target with {min(others)}")
    return number(target.get("rescaleFactor", "1")), number(target.get("rescaleConstant", "0"))


def outline(element: Element) -> tuple[Hashable, ...]:
    """Equal for two elements that say the same."""
    return tuple(
        (part.tag, *sorted(part.items()), (part.text or "").strip(), len(part)) for part in element.iter()
    )

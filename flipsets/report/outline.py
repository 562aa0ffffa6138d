"""What is said of one result or flipset, before it is set as text, HTML, Markdown or LaTeX."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from flipsets.report.text import visible
from flipsets.report.wording import HEADINGS, PROVED, UNDECIDED, Wording, brief, standing
from flipsets.results import Flipset, Item, Result, Status

Line = Sequence[str]
TEXT_COLUMNS = 2  # the option's number and the feature; the others align right
CHANGE_COLUMNS = 4  # those, and the values now and required; the others are an item's totals


@dataclass(frozen=True)
class Outline:
    """A heading, sentences, a table with a block of lines per item, and notes."""

    heading: str = ""
    lead: Line = ()
    header: Line = ()
    blocks: Sequence[Sequence[Line]] = ()
    notes: Line = ()

    def escaped(self, escape: Callable[[str], str]) -> "Outline":
        def each(line: Line) -> Line:
            return [escape(visible(text)) for text in line]

        blocks = [[each(line) for line in block] for block in self.blocks]
        return Outline(self.heading, each(self.lead), self.header, blocks, each(self.notes))

    @property
    def lines(self) -> list[Line]:
        return [line for block in self.blocks for line in block]


def outline_of(shown: Result | Flipset) -> Outline:
    words = Wording(shown.problem)
    return _result(shown, words) if isinstance(shown, Result) else _flipset(shown, words)


def _result(result: Result, words: Wording) -> Outline:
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
    table = _flipset(result.flipset, words) if result.flipset else Outline()
    heading = HEADINGS[result.status]
    if result.status in (
        Status.INFEASIBLE,
        Status.NONE_FOUND,
    ):  # the run's tables have another name for these
        heading += f" [{result.status}]"
    return replace(table, heading=heading, lead=lead)


def _flipset(flipset: Flipset, words: Wording) -> Outline:
    if not flipset:
        return Outline(lead=["The flipset is empty."])
    timed = ["Time"] if words.problem.actions.time else []
    header = ["Option", "Feature", "Now", "Required", *timed, "Cost", words.quantity.capitalize(), "Margin"]
    blocks = [list(_lines(number, item, words, len(header))) for number, item in enumerate(flipset, 1)]
    notes = [standing([item.optimal for item in flipset], flipset.complete)]
    if any(item.effects for item in flipset):
        notes.append("An effect follows from the actions above it, and costs nothing.")
    return Outline(header=header, blocks=blocks, notes=notes)


def _lines(number: int, item: Item, words: Wording, width: int) -> Iterator[Line]:
    time = [] if item.periods is None else [words.duration(item.periods)]
    first, totals = str(number), [*time, brief(item.cost), *words.outcome(item.score)]
    for change in item.changes:
        own = change.kind == "action"
        values = [words.value(change.feature, cell, exact=own) for cell in (change.old, change.new)]
        line = [first, words.label(change.feature) + ("" if own else " (effect)"), *values, *totals]
        yield line + [""] * (width - len(line))
        first, totals = "", []

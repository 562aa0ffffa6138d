"""What people read: the reviewer's report, an applicant's notice, a workbook and a plot.

documents    `review` (the report), `notice`, `workbook` and `plot`, which `files` puts in place
their parts  `findings`, `sections`, `charts`, `groups`, `changes`, `applicant_list`, `applicant_pages`,
             `assumptions` and `provenance`, set by the templates
one result   its `outline`, set by `display` and `latex`
words        `wording` for a problem's labels and units, and `text` for any text
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from flipsets.report.notice import write_notice
    from flipsets.report.plot import plot_flipset, write_plot
    from flipsets.report.review import write_report
    from flipsets.report.workbook import write_workbook

__all__ = ["plot_flipset", "write_notice", "write_plot", "write_report", "write_workbook"]

# Names load on first use, so that printing a result imports neither polars nor Jinja.
_MODULES = {
    "plot_flipset": "plot",
    "write_notice": "notice",
    "write_plot": "plot",
    "write_report": "review",
    "write_workbook": "workbook",
}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return getattr(import_module(f"flipsets.report.{_MODULES[name]}"), name)
    raise AttributeError(f"module 'flipsets.report' has no attribute {name!r}")

"""What people read: the reviewer's report, an applicant's notice, a workbook and a plot."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from flipsets.report.notice import write_notice
    from flipsets.report.page import write_report
    from flipsets.report.plot import plot_flipset, write_plot
    from flipsets.report.workbook import write_workbook

__all__ = ["plot_flipset", "write_notice", "write_plot", "write_report", "write_workbook"]

# Names load on first use, so that printing a result imports neither polars nor Jinja.
_MODULES = {
    "plot_flipset": "plot",
    "write_notice": "notice",
    "write_plot": "plot",
    "write_report": "page",
    "write_workbook": "workbook",
}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return getattr(import_module(f"flipsets.report.{_MODULES[name]}"), name)
    raise AttributeError(f"module 'flipsets.report' has no attribute {name!r}")

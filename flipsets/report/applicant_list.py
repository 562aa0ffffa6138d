"""The applicants that the report's script lists, packed to fit one file."""

import base64
import gzip
import json
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from flipsets.arrays import Ints
from flipsets.audit.groups import DENIED
from flipsets.report.applicant_pages import ApplicantPages
from flipsets.report.wording import HEADINGS, PROVED, UNDECIDED, Wording
from flipsets.results import Status
from flipsets.spec import show

MOST_LISTED = 150_000
#: No further block of pages is added once the packed data has this many bytes, or this many lines of plans.
MOST_BYTES, MOST_LINES = 12_000_000, 1_200_000
_BLOCK = 1000
_ONE_MORE = "`flipsets report` with `--applicant ID` includes any one"
_MEANINGS = {
    Status.APPROVED: "This application is approved as it is.",
    Status.RECOURSE: "Denied today. Each option below was checked against the action set and the model.",
    Status.INFEASIBLE: PROVED,
    Status.NONE_FOUND: f"{UNDECIDED} This is not a finding that there is none.",
    Status.INVALID: "This row could not be used, so it has no decision and is in no share.",
}


@dataclass(frozen=True)
class ApplicantList:
    data: list[tuple[str, str]]  # (element id, packed JSON)
    coverage: str
    ids: frozenset[str]


def _pack(content: Any) -> str:
    text = json.dumps(content, separators=(",", ":"))
    return base64.b64encode(gzip.compress(text.encode(), 5, mtime=0)).decode()


def _aligned(values: list[Any]) -> list[str]:
    """Numbers with equal decimal places: enough for three digits of a typical one, unless all are whole."""
    sizes = np.abs([value for value in values if value])
    whole = (sizes == np.rint(sizes)).all()
    places = 0 if whole else max(2 - math.floor(math.log10(np.median(sizes))), 1)
    return ["" if value is None else f"{value:.{places}f}" for value in values]


def _scores(words: Wording, scores: list[Any]) -> list[str]:
    """Aligned, but with more digits where rounding would hide the side of the cut-off."""
    values: list[Any] = [None if score is None else words.stated(score) for score in scores]
    cutoff = words.cutoff.value
    return [
        words.outcome(score)[0]
        if score is not None and (float(text) - cutoff) * (value - cutoff) <= 0
        else text
        for score, value, text in zip(scores, values, _aligned(values), strict=True)
    ]


def list_applicants(pages: ApplicantPages, wanted: Ints, reasons: str) -> ApplicantList:
    """Everyone, or as many as fit: `wanted` rows first and the approved last, who need no page."""
    audit, words = pages.audit, pages.words
    others = np.setdiff1d(np.arange(len(audit.people)), wanted)
    approved = (audit.people["status"] == "approved").to_numpy()[others]
    rows = np.concatenate([wanted, others[approved.argsort(kind="stable")[:MOST_LISTED]]])
    people = audit.people[rows]
    index = {
        "ids": people["id"].to_list(),
        "statuses": people["status"].to_list(),
        "scores": _scores(words, people["score"].to_list()),
        "costs": _aligned(people["cost"].to_list()),
        "groups": [audit.levels(name)["level"][rows].cast(pl.String).to_list() for name in audit.groups],
        "group_names": [words.label(name) for name in audit.groups],
        "block": _BLOCK,
        "denied": DENIED,
        "headings": HEADINGS,
        "meanings": _MEANINGS,
        "quantity": words.quantity,
        "title": words.quantity.capitalize(),
        "cutoff": show(words.cutoff.value),
        "sign": words.cutoff.sign,
        "requirement": words.requirement,
        "method": f"{reasons} Reasons include what cannot change, so they are not advice.",
        "no_reasons": f"They were not analysed for this applicant; {_ONE_MORE}."
        if pages.has_reasons
        else reasons,
        "no_explanation": f"What blocks this applicant was not analysed; {_ONE_MORE}.",
        "no_page": f"This applicant's details did not fit in this file; {_ONE_MORE}.",
    }
    data = [("list-data", _pack(index))]
    size, lines, paged = len(data[0][1]), 0, 0
    needed = min(len(wanted) + int((~approved).sum()), len(rows))
    while paged < needed and size < MOST_BYTES and lines < MOST_LINES:
        block = rows[paged : paged + _BLOCK]
        contents = pages.of(block)
        data.append((f"pages-{paged // _BLOCK}", _pack(contents)))
        lines += sum(len(option["lines"]) for page in contents for option in page.get("options", ()))
        size, paged = size + len(data[-1][1]), paged + len(block)
    coverage = _coverage(len(audit.people), len(rows), paged if paged < needed else None)
    return ApplicantList(data, coverage, frozenset(people["id"]))


def _coverage(total: int, listed: int, paged: int | None) -> str:
    limits = []
    if listed < total:
        limits.append(f"The list holds {listed:,} of the {total:,}, taking those not approved first.")
    if paged is not None:
        limits.append(f"The first {paged:,} listed have their details here.")
    if not limits:
        return "Everyone in the run is listed, with the approved last."
    return f"{' '.join(limits)} The run's tables hold everyone, and {_ONE_MORE}."

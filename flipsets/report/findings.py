"""The report's opening: what the audit found, in plain sentences."""

from collections.abc import Iterator

from flipsets.report.sections import Line, Sections
from flipsets.report.text import listing, plural
from flipsets.report.wording import formatted, percent

_PERCENTILES = ("total_percentile", "max_percentile")


def headline(shares: Line) -> str:
    found, denied, proved, undecided = (
        shares[key] for key in ("recourse", "denied", "infeasible", "none_found")
    )
    if not denied:
        return (
            "Nobody is denied." if shares["approved"] else "The run holds no applicant that could be scored."
        )
    if 1 < denied == found:
        return f"All {denied:,} denied applicants have a way to be approved."
    if 1 < denied == proved:
        return f"None of the {denied:,} denied applicants has a way to be approved."
    if denied == undecided:
        return f"Recourse is undecided for every denied applicant ({denied:,})."
    rest = [f"{proved:,} {_have(proved)} none"] if proved else []
    rest += [f"{undecided:,} {_are(undecided)} undecided"] if undecided else []
    first = f"{found:,} of {plural(denied, 'denied applicant')} {_have(found)} a way to be approved"
    return f"{first}; {listing(rest)}." if rest else f"{first}."


def _are(count: int) -> str:
    return "is" if count == 1 else "are"


def _have(count: int) -> str:
    return "has" if count == 1 else "have"


def findings(
    sections: Sections, groups: list[Line], comparison: Line | None
) -> Iterator[tuple[str, str, str]]:
    """(topic, the section that it leads to, sentences)."""
    shares = sections.shares
    yield "Decisions", "applicants", _decisions(sections)
    if comparison:
        yield "Changes", "comparison", comparison["summary"]
    if shares["recourse"]:
        yield "Cost", "plans", _cost(sections)
        yield "Plans", "plans", _plans(sections)
    if shares["infeasible"]:
        yield "What blocks", "blocked", _blocked(sections)
    if groups and shares["denied"]:
        yield "Groups", "groups", " ".join(map(_group, groups))
    if shares["denied"]:
        yield "Reliability", "assumptions", _trust(sections)


def _decisions(sections: Sections) -> str:
    shares = sections.shares
    valid = shares["applicants"] - shares["invalid"]
    text = f"{shares['denied']:,} of {plural(valid, 'applicant')} {_are(shares['denied'])} denied"
    text += f" ({percent(shares['denied'] / valid)})." if valid else "."
    if sections.reasons:
        top = max(sections.reasons, key=lambda line: line["first"])
        fixed = ", which cannot be acted on" if top["fixed"] else ""
        share = percent(top["first"] / top["examined"])
        text += f" The most common first reason ({share}) is {top['label']}{fixed}."
    if shares["invalid"]:
        text += f" {plural(shares['invalid'], 'further row')} could not be used; the list says why."
    return text


def _cost(sections: Sections) -> str:
    median, tail = (formatted(sections.costs[key], "number") for key in ("median", "p90"))
    first = sections.audit.evidence.changes.filter(item=1, kind="action")
    size = int(first["row"].unique_counts().quantile(0.5, "higher") or 0)
    unit = " (0.1 is a move of ten percentiles)" if sections.audit.problem.cost.type in _PERCENTILES else ""
    return (
        f"The cheapest plan costs {median} at the median{unit}, and at most {tail} for nine in ten. "
        f"It typically changes {plural(size, 'feature')}."
    )


def _plans(sections: Sections) -> str:
    common = [line for line in sections.features[:3] if line["people"]]
    asks = [f"{sections.ask(line)} ({percent(line['share'])})" for line in common]
    text = f"The cheapest plans most often ask people to {listing(asks)}."
    if both := list(dict.fromkeys(line["label"] for line in sections.features if line["both_ways"])):
        named = listing(both) if len(both) < 3 else plural(len(both), "feature")
        text += f" Plans move {named} up for some people and down for others: check that both make sense."
    return text


def _blocked(sections: Sections) -> str:
    sentences = []
    if sections.verdicts:
        top = sections.verdicts[0]
        whom = "examined" if top["examined"] < sections.shares["infeasible"] else "without recourse"
        cause = top["label"][0].lower() + top["label"][1:]
        some = "all" if top["share"] == 1 and top["people"] > 2 else f"{top['people']:,} of the"
        sentences.append(f"For {some} {top['examined']:,} {whom}, {cause}.")
    if sections.limits and (best := sections.limits[0])["frees"]:
        sentences.append(f"Easing this one limit would free the most ({best['frees']:,}): {best['limit']}.")
    if frozen := sections.shares["infeasible_frozen"]:
        sentences.append(f"For {frozen:,} without recourse, a missing value freezes a feature.")
    return " ".join(sentences) or sections.coverage["limits"]


def _group(group: Line) -> str:
    """The widest clear gap in recourse, or failing that in cost."""
    name, judged = group["name"], [line for line in group["gaps"] if not line["small"]]
    if not judged:
        return f"By {name}, no two levels are large enough to compare."
    for gap in ("recourse_gap", "matched_recourse_gap", "cost_gap", "matched_cost_gap"):
        if clear := [line for line in judged if gap in line["clear"]]:
            line = max(clear, key=lambda line: abs(line[gap]))
            size, side = abs(line[gap]), "lower" if line[gap] < 0 else "higher"
            what = (
                f"the share with recourse is {100 * size:.1f} points {side}"
                if "recourse" in gap
                else f"the mean cost is {formatted(size, 'number')} {side}"
            )
            matched = line["clear"].get(f"matched_{gap}", "").startswith(line["clear"][gap])
            similar = (
                "among people of similar score"
                if gap.startswith("matched")
                else f"{'and also' if matched else 'but not clearly so'} at similar scores"
            )
            return f"By {name}, {what} for “{line['level']}” than for “{line['reference']}”, {similar}."
    return f"By {name}, no gap in recourse or cost stands out from chance."


def _trust(sections: Sections) -> str:
    shares, sentences = sections.shares, []
    if shares["recourse"]:
        unproved = sections.costs["not_optimal"]
        optimal = f", but for {unproved:,} a cheaper one may exist" if unproved else ""
        sentences.append(f"Every plan was replayed on the model{optimal}.")
    if shares["infeasible"]:
        sentences.append("Every case of no recourse has a checked proof.")
    if undecided := shares["none_found"]:
        low, high = (
            percent(count / shares["denied"])
            for count in (shares["recourse"], shares["recourse"] + undecided)
        )
        sentences.append(
            f"With the undecided, the share with recourse in this run lies from {low} to {high}."
        )
    if shares["small"]:
        sentences.append("The denied are too few to generalise from.")
    return " ".join(
        [*sentences, "All of it holds only for the stated actions, and while the model stays as it is."]
    )

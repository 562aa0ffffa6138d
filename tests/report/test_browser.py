"""The report in headless Chromium, offline."""

import re
import shutil
from contextlib import contextmanager

import pytest

from flipsets.report import applicant_list, write_notice, write_report
from tests.report.markup import MARKUP

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def visit():
    """Opens a file, and afterwards checks that it loaded nothing else and logged nothing."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on PATH")

    @contextmanager
    def opened(path, width=1100):
        page, events = browser.new_page(offline=True, viewport={"width": width, "height": 800}), []
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", lambda error: events.append(str(error)))
        page.on("request", lambda request: events.append(request.url))
        page.goto(path.as_uri())
        yield page
        page.close()
        assert events == [path.as_uri()]

    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        yield opened


@pytest.fixture(scope="module")
def report(folder, tmp_path_factory):
    return write_report(folder, tmp_path_factory.mktemp("page") / "report.html")


def open_applicant(page, id):
    page.locator("#list").get_by_role("link", name=id, exact=True).click()
    expect(page.locator("#applicant h1")).to_have_text(f"Applicant {id}")
    return page.locator("#applicant")


def test_the_list_can_be_searched_filtered_and_sorted(visit, report):
    with visit(report) as page:
        expect(page.locator("h1")).to_contain_text(
            "3 of 6 denied applicants have a way to be approved; 2 have none"
        )
        ids = page.locator("#list tbody a")
        expect(ids).to_have_text(list("cdefghuab"))
        page.get_by_role("button", name="Score").click()
        expect(ids).to_have_text(list("fugedcbah"))  # 10 and 12 sort as numbers, and blanks go last
        page.get_by_role("button", name="Score").click()
        expect(ids).to_have_text(list("abcdegfuh"))
        page.get_by_role("searchbox").fill("NORTH")
        expect(ids).to_have_text(list("acd"))
        page.get_by_role("combobox").select_option("recourse")
        expect(ids).to_have_text(list("cd"))
        page.get_by_role("searchbox").fill("nobody")
        expect(page.get_by_role("status")).to_have_text("No applicant matches.")


def test_each_outcome_has_its_own_page(visit, report):
    with visit(report) as page:
        view = open_applicant(page, "c")
        expect(view.locator(".options tbody tr").first.locator("td")).to_have_text(
            ["1", "Monthly income", "$9", "$10", "1", "10", "0"]
        )
        expect(view.locator(".effect")).to_contain_text("age (effect)")
        expect(view.get_by_role("img")).to_contain_text("Cut-off 10")
        page.go_back()
        expect(open_applicant(page, "f").locator(".callout")).to_contain_text("No recourse (proved)")
        expect(view.locator(".callout")).to_have_css("border-style", "solid")
        expect(view).to_contain_text(re.compile("What blocks.*What would help.*Principal reasons.*cards"))
        page.go_back()
        expect(open_applicant(page, "u").locator(".callout")).to_contain_text("the work limit was reached")
        expect(view.locator(".callout")).to_have_css("border-style", "dashed")
        expect(view).not_to_contain_text("No recourse")
        page.go_back()
        expect(open_applicant(page, "h")).to_contain_text(re.compile("Invalid row.*income"))


def test_it_works_by_keyboard(visit, report):
    with visit(report) as page:
        expect(page.locator("#list tbody a")).to_have_count(9)
        page.get_by_role("searchbox").focus()
        page.keyboard.type("south")
        for key in ["Tab", "Tab", "Enter", *["Tab"] * 5, "Enter"]:  # sort by id, and open the first
            page.keyboard.press(key)
        expect(page.locator("#applicant h1")).to_have_text("Applicant b")
        expect(page.locator("#applicant h1")).to_be_focused()
        page.keyboard.press("Escape")
        expect(page.locator("#list tbody a").first).to_be_focused()


def test_it_fits_a_phone_and_prints(visit, report):
    with visit(report, width=360) as page:
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert page.pdf().startswith(b"%PDF")
        expect(page.locator("details:not([open])")).to_have_count(0)
        expect(open_applicant(page, "c").locator(".narrow").first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_markup_stays_text(visit, marked, tmp_path):
    with visit(write_report(marked, tmp_path / "report.html", against=marked)) as page:
        expect(page.locator("#groups h3")).to_have_text(f"By {MARKUP}")
        for part in ("#plans", "#blocked", "#reasons", "#assumptions", "#list"):
            expect(page.locator(part)).to_contain_text(MARKUP)
        for id in "cf":
            expect(open_applicant(page, f"{MARKUP}{id}").locator("td.name").first).to_have_text(MARKUP)
            expect(page.locator("#marked")).to_have_count(0)
            page.go_back()
    with visit(write_notice(marked, f"{MARKUP}c", tmp_path / "notice.html")) as page:
        expect(page.locator(".eyebrow")).to_have_text(f"Reference {MARKUP}c")
        expect(page.locator("#marked")).to_have_count(0)


def test_what_does_not_fit_is_said_and_can_be_asked_for(visit, folder, tmp_path, monkeypatch):
    for name, value in {"MOST_LISTED": 4, "MOST_LINES": 1, "_BLOCK": 2}.items():
        monkeypatch.setattr(applicant_list, name, value)
    with visit(write_report(folder, tmp_path / "report.html", applicants=["g"])) as page:
        expect(page.locator("h1")).to_contain_text("3 of 6")
        expect(page.locator("#applicants")).to_contain_text(
            re.compile("holds 5 of the 9.*first 2.*--applicant")
        )
        expect(open_applicant(page, "e")).to_contain_text("did not fit")
        page.go_back()
        expect(open_applicant(page, "g")).to_contain_text("What would help")

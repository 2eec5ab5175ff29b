"""The plan's page, in real Chromium."""

from dataclasses import replace

import pytest

from splitter.project.risks import Risk, RiskKind
from splitter.project.settings import NO_LIMIT
from splitter.report.plan_page import plan_page
from tests.chromium import chromium
from tests.report.splits import MARKUP, large, marked_up, small


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page. No page may load anything, or log an error."""
    path, events, pages = tmp_path / "plan.html", [], []

    def show(*splits, **settings):
        path.write_text(plan_page(splits), "utf-8")
        pages.append(page := browser.new_page(**settings))
        page.on("request", lambda request: request.url.startswith(path.as_uri()) or events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", lambda error: events.append(error))
        page.goto(path.as_uri())
        return page

    yield show
    for page in pages:
        page.close()
    assert events == []


def test_risks_are_listed_with_the_way_to_waive_them(show):
    risk = Risk(RiskKind.ORDER, ("setup",), "shop/big.py", 7, "`setup()` may change what others read")
    page = show(replace(small(), risks=(risk,)))
    assert "shop/big.py:7" in page.inner_text(".risks") and "--allow order:setup" in page.inner_text(".risks")


def test_the_picture_shows_lines_sizes_and_late_imports(show):
    page = show(small())
    heights = [part.bounding_box()["height"] for part in page.locator(".flow > path:not(.ribbon)").all()]
    assert heights[1] / heights[0] == pytest.approx(151 / 45, rel=0.02)
    limit = page.locator(".limit").bounding_box()["x"]
    bars = [bar.bounding_box() for bar in page.locator(".row > rect:last-of-type").all()]
    assert [bar["x"] + bar["width"] > limit + 5 for bar in bars] == [False, True, False]
    assert page.locator(".row.over").get_attribute("aria-label") == "fft.py, 150 lines, over the limit"
    assert (page.locator(".arc").count(), page.locator(".arc.late").get_attribute("data-modules")) == (4, "s0m0 s0m1")
    assert "fft is big." in page.inner_text(".warnings")


def test_without_a_limit_the_bars_still_compare_the_files(show):
    page = show(replace(small(), max_lines=NO_LIMIT, max_bytes=NO_LIMIT))
    widths = [bar.bounding_box()["width"] for bar in page.locator(".row > rect:last-of-type").all()]
    assert widths[1] / widths[0] == pytest.approx(3, rel=0.02)
    assert page.locator(".limit").count() == 0 and f"{NO_LIMIT:,}" not in page.content()


def test_search_by_keyboard_says_where_a_name_went_and_why(show):
    page = show(small())
    page.keyboard.type("/FFT")
    assert page.inner_text("#found") == "2 matches"
    assert page.locator("#results button").first.inner_text() == "op_db[fft] line 160 → fft.py\nentries under fft"
    assert page.locator(".flow.traced").get_attribute("data-modules") == "s0m1"
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    assert page.inner_text("tr:focus").startswith("sample_fft_long")
    page.keyboard.type("/op")
    assert "every entry is an Op" in page.locator("#results button").first.inner_text()
    page.keyboard.type("zz")
    assert page.inner_text("#found") == "No matches"
    page.keyboard.press("Escape")
    assert (page.input_value("#query"), page.inner_text("#found")) == ("", "")


def test_tab_reaches_a_file_in_the_picture_and_enter_opens_it(show):
    page = show(small())
    for _ in range(3):
        page.keyboard.press("Tab")
    assert page.locator(".flow.traced").get_attribute("data-modules") == "s0m1"
    page.keyboard.press("Enter")
    assert page.inner_text("details[open] > summary:focus .path") == "fft.py"


def test_the_page_follows_dark_mode(show):
    def brightness(scheme):
        colours = "(({color, backgroundColor}) => [color, backgroundColor])(getComputedStyle(document.body))"
        return [int(each[4:].split(",")[0]) for each in show(small(), color_scheme=scheme).evaluate(colours)]

    (ink, paper), (dark_ink, dark_paper) = brightness("light"), brightness("dark")
    assert max(ink, dark_paper) < 60 and min(paper, dark_ink) > 200


def test_the_users_text_stays_text(show):
    page = show(marked_up())
    page.fill("#query", "onerror")
    assert page.inner_text("#results code >> nth=0") == page.inner_text(".warnings li") == MARKUP
    assert page.title() == f"Plan to split {MARKUP}.py"
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)


def test_a_large_plan_draws_few_shapes_and_lists_few_matches(show):
    page = show(large(), small())
    assert page.locator("#s0 .flow path").count() == 62
    page.fill("#query", "name_")
    assert page.inner_text("#found") == "1500 matches, the first 50 shown"
    page.fill("#query", "op_db")
    page.keyboard.press("Enter")
    assert page.inner_text("#s1 tr:focus").startswith("op_db")


def test_without_scripts_the_plan_can_still_be_read(show):
    page = show(small(), java_script_enabled=False)
    page.click("#s0m0 summary")
    assert page.get_by_text("every entry is an").is_visible()
    assert not page.locator("#query").is_visible()

"""The editor's page, in real Chromium."""

import tomllib

import pytest
from playwright.sync_api import expect

from tests.chromium import chromium
from tests.editor.conftest import MARKUP, PLAN, PROBE, SOURCE

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def open_page(browser, serve):
    """No page may load anything from elsewhere, show an alert or log an error."""
    page, events = browser.new_page(viewport={"width": 1400, "height": 900}), []

    def open_page():
        server = serve()
        own = (f"http://127.0.0.1:{server.server_port}/", "blob:")
        page.on("request", lambda request: request.url.startswith(own) or events.append(request.url))
        for kind in ("console", "pageerror", "dialog"):
            page.on(kind, lambda event: events.append(str(event)))
        page.goto(server.address)
        expect(page.locator(".card").first).to_be_visible()
        return page

    yield open_page
    page.close()
    assert events == []


def row(page, name):
    return page.locator(f".card li[title='{name}']")


def card(page, name):
    return page.locator(f".card[data-path$='/{name}.py']")


def test_editing_with_the_mouse_then_saving_then_applying(shop, open_page):
    before, files = shop.python(PROBE), shop.snapshot()
    page = open_page()
    row(page, "price_net").click()
    row(page, "label").click(modifiers=["Control"])
    row(page, "label").drag_to(card(page, "stock"))
    expect(card(page, "stock").locator("li code")).to_contain_text(["price_net", "label"])
    expect(page.locator("#message")).to_contain_text("Late imports: 0 → 1")
    page.click("#tab-Late")
    expect(page.locator("#panel")).to_contain_text("prices.py needs price_net")

    page.get_by_role("button", name="prices.py").click()
    page.get_by_role("button", name="money").click()
    page.get_by_role("button", name="OK").click()
    expect(card(page, "money")).to_be_visible()
    row(page, "count").drag_to(page.locator("#add"))
    page.fill("#namer-name", "counting")
    page.keyboard.press("Enter")
    expect(page.locator("#message")).to_contain_text("counter came along")

    page.reload()
    expect(card(page, "counting").locator("li code")).to_have_text(["counter", "count"])
    page.click("#show-diff")
    page.locator("summary", has_text="counting.py").click()
    expect(page.locator(".diff .added", has_text="def count():")).to_be_visible()
    page.keyboard.press("Escape")
    assert shop.snapshot() == files
    page.click("#save")
    expect(page.locator("#save")).to_have_text("Saved")
    assert {path for path, content in shop.snapshot().items() if files.get(path) != content} == {"splitter-plan.toml"}
    assert "# Agreed with the billing team." in shop.read("splitter-plan.toml")

    shop.splitter("apply")
    assert shop.python(PROBE) == before
    assert "def label" in shop.read("shop/big/stock.py") and "class Price" in shop.read("shop/big/money.py")


def test_editing_by_keyboard_alone(shop, open_page):
    page = open_page()
    keys = page.keyboard
    keys.type("/price_\nmhelpers\n")
    expect(card(page, "helpers").locator("li code")).to_have_text(["price_net", "price_gross"])
    expect(card(page, "helpers").locator("ul")).to_be_focused()
    keys.type("rclass\n")
    expect(page.locator("#namer .error")).to_have_text("class is a keyword.")
    keys.press("Escape")
    keys.type("jsto\n")
    expect(card(page, "helpers")).to_have_count(0)
    expect(page.locator("#picker")).to_be_hidden()
    keys.press("Control+z")
    expect(card(page, "helpers")).to_have_count(1)
    keys.press("Control+y")
    expect(card(page, "stock").locator("li")).to_have_count(5)

    page.fill("#query", "")
    card(page, "stock").locator("ul").focus()
    for key in ("ArrowLeft", "ArrowDown", "Shift+ArrowDown"):
        keys.press(key)
    expect(page.locator("#board [aria-selected=true] code")).to_have_text(["DOUBLE_RATE", "Price"])
    keys.press("Control+s")
    expect(page.locator("#save")).to_have_text("Saved")
    modules = tomllib.loads(shop.read("splitter-plan.toml"))["split"][0]["module"]
    assert [len(module["names"]) for module in modules] == [3, 5]


def test_code_is_shown_as_text_with_its_reasons(shop, open_page):
    shop.write({"splitter-plan.toml": PLAN.replace("What is on the shelves.", MARKUP)})
    page = open_page()
    row(page, "Price").click()
    expect(page.locator("#code")).to_contain_text(MARKUP)
    expect(page.locator("#why")).to_contain_text("used only here, by price_gross")
    expect(card(page, "stock")).to_contain_text(MARKUP)
    page.locator("#panel").get_by_role("button", name="RATE").click()
    expect(page.locator("#code")).to_have_text('RATE = Decimal("0.2")')
    page.click("#show-picture")
    expect(page.locator("#viewer svg .row")).to_have_count(3)
    assert page.locator("img").count() == 0


def test_a_risk_is_allowed_by_its_switch(shop, open_page):
    source = SOURCE.replace("counter = 0", "import vendor\n\nvendor.start()\ncounter = vendor.first()")
    shop.write({"shop/big.py": source})
    page = open_page()
    page.click("#tab-Risks")
    page.get_by_role("switch").first.click()
    expect(page.locator(".item.allowed").first).to_be_visible()
    page.click("#save")
    expect(page.locator("#save")).to_have_text("Saved")
    assert tomllib.loads(shop.read("splitter-plan.toml"))["split"][0]["allow"]
    page.get_by_role("switch", checked=True).first.click()
    expect(page.locator(".item.allowed")).to_have_count(0)


def test_a_change_on_disk_is_not_overwritten_and_the_edits_can_be_taken_away(shop, open_page):
    page = open_page()
    card(page, "stock").locator(".meter").drag_to(card(page, "prices"))
    expect(card(page, "stock")).to_have_count(0)
    theirs = PLAN.lstrip().replace("stock.py", "shelves.py")
    shop.write({"splitter-plan.toml": theirs})
    page.click("#save")
    expect(page.locator("#message")).to_contain_text("Not saved")
    assert shop.read("splitter-plan.toml") == theirs
    with page.expect_download() as download:
        page.get_by_role("button", name="Download my version").click()
    assert len(tomllib.loads(download.value.path().read_text())["split"][0]["module"]) == 1
    page.get_by_role("button", name="Load it").click()
    expect(card(page, "shelves")).to_be_visible()


def test_a_plan_for_two_files_shows_one_at_a_time(shop, open_page):
    second = '\n[[split]]\nsource = "shop/other.py"\nstay = ["one", "two"]\n'
    other = "def one():\n    return 1\n\n\ndef two():\n    return 2\n"
    shop.write({"splitter-plan.toml": PLAN + second, "shop/other.py": other})
    page = open_page()
    row(page, "Price").click()
    page.select_option("#sources", "shop/other.py")
    row(page, "two").click()
    page.keyboard.type("nsecond\n")
    expect(card(page, "second").locator("li code")).to_have_text(["two"])
    page.click("#save")
    expect(page.locator("#save")).to_have_text("Saved")
    shop.splitter("apply")
    assert "def two" in shop.read("shop/other/second.py") and "class Price" in shop.read("shop/big/prices.py")

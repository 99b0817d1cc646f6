"""The page in a real browser. LINEWISE_SCREENSHOTS names a folder for a picture of each test's last state."""

import os
import shutil
import zipfile

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from support import mixed

import linewise as lw

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        (pytest.fail if os.environ.get("LINEWISE_REQUIRE_BROWSER") else pytest.skip)("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser, server, request):
    context = browser.new_context(viewport={"width": 1280, "height": 900})
    page, faults = context.new_page(), []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    page.on("request", lambda sent: sent.url.startswith((server.root, "data:", "blob:")) or faults.append(sent.url))
    page.goto(server.address)
    yield page
    if folder := os.environ.get("LINEWISE_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{request.node.name}.png", full_page=True)
    context.close()
    assert not faults


def give(page, text, name="data.csv"):
    expect(page.locator("#limit")).to_have_text("2")
    content = text if isinstance(text, bytes) else text.encode()
    page.get_by_label("Drop a file").set_input_files({"name": name, "mimeType": "text/plain", "buffer": content})


def type_formula(page, formula):
    page.get_by_label("Formula", exact=True).fill(formula)
    page.keyboard.press("Enter")


def test_from_upload_to_report(page, diabetes):
    give(page, diabetes.read_text())
    page.get_by_label("Outcome: progression").check()
    page.get_by_label("Predictor: bmi").check()
    expect(page.locator("#printout")).to_contain_text("progression = -117.8 + 10.23 × bmi")
    expect(page.locator("#explanation")).to_contain_text(
        lw.fit("progression ~ bmi", diabetes).explain().document()[0].text
    )
    expect(page.locator("#findings li")).to_have_count(6)
    expect(page.locator("#figure:not(.outdated) img")).to_be_visible()
    page.locator("#predictors").get_by_label("bmi").fill("60")
    page.keyboard.press("Enter")
    expect(page.locator("#prediction")).to_contain_text(["This is an extrapolation"])
    expect(page.locator("#prediction")).to_contain_text("496.2")
    for label, name in (
        ("HTML", "report.html"),
        ("Word", "report.docx"),
        ("Markdown", "report-md.zip"),
        ("LaTeX", "report-tex.zip"),
    ):
        with page.expect_download() as download:
            page.get_by_role("button", name=label, exact=True).click()
        assert download.value.suggested_filename == name
        assert (
            "10.23" in download.value.path().read_text()
            if label == "HTML"
            else zipfile.is_zipfile(download.value.path())
        )


def test_a_remedy_is_a_button(page):
    rng = np.random.default_rng(0)
    x = rng.normal(size=400)
    give(page, "x,y\n" + "".join(f"{a},{2 * a + rng.normal() * (0.2 + abs(a))}\n" for a in x))
    type_formula(page, "y ~ x")
    page.locator("#findings li.problem").filter(has_text="Equal variance").get_by_role("button").click()
    expect(page.locator("#command")).to_contain_text("--se hc3")
    expect(page.locator("#findings li.problem")).to_have_count(0)
    page.get_by_label("Remove se: hc3").click()
    expect(page.locator("#findings li.problem")).to_have_count(1)


def test_a_bad_file_and_a_bad_formula_lose_nothing(page):
    page.get_by_role("button", name="Try the example").click()
    expect(page.locator("#printout")).to_contain_text("10.23")
    give(page, bytes(range(256)) * 9, "photo.png")
    expect(page.locator("#data-error")).to_contain_text("photo.png is a binary file")
    type_formula(page, "progression ~ bmi^2")
    expect(page.locator("#fit-error")).to_contain_text("I(bmi^2)")
    expect(page.locator("#stale")).to_contain_text("progression ~ bmi")
    expect(page.locator("#printout")).to_contain_text("10.23")
    expect(page.get_by_label("Formula", exact=True)).to_have_value("progression ~ bmi^2")
    type_formula(page, "progression ~ log(bmi) + bp")
    expect(page.get_by_label("Predictor: bp")).to_be_checked()
    expect(page.locator("#fit-error")).to_be_hidden()


def test_pasted_cells_ask_their_question(page):
    page.get_by_text("Paste cells").click()
    page.get_by_label("Cells, with").fill("x\ty\n1,100\t3\n2,250\t5\n3,125\t8\n4,500\t9\n")
    page.get_by_role("button", name="Use these cells").click()
    page.get_by_role("button", name="Read decimal commas").click()
    expect(page.locator("#columns")).to_contain_text("1.1 to 4.5")


def test_names_and_cells_stay_text(page):
    name = "<img src=x onerror=alert(1)>"
    give(page, mixed().assign(g=lambda d: "<b>" + d.g).rename(columns={"g": name}).to_csv(index=False), "<i>.csv")
    page.get_by_label("Outcome: y", exact=True).check()
    page.get_by_label(f"Predictor: {name}").check()
    expect(page.locator("#printout")).to_contain_text(f"{name}[<b>b]")
    assert page.locator("b, i, img[src=x]").count() == 0


def test_two_tabs_do_not_mix(page, server):
    other = page.context.new_page()
    other.goto(server.address)
    for tab, slope in ((page, 2), (other, 7)):
        give(tab, "x,y\n" + "".join(f"{x},{slope * x}\n" for x in range(9)))
    for tab, slope in ((page, 2), (other, 7)):
        type_formula(tab, "y ~ x")
        expect(tab.locator("#printout")).to_contain_text(f"{slope} × x")


def test_a_late_answer_never_replaces_a_newer_one(page):
    page.get_by_role("button", name="Try the example").click()
    expect(page.locator("#printout")).to_contain_text("bmi")
    held = []
    page.route(
        "**/api/fit", lambda route: held.append(route) if "age" in route.request.post_data else route.continue_()
    )
    type_formula(page, "progression ~ age")
    expect(page.locator("#busy")).to_be_visible()
    type_formula(page, "progression ~ bp")
    expect(page.locator("#printout")).to_contain_text("× bp")
    held[0].fulfill(response=held[0].fetch())
    expect(page.locator("#busy")).to_be_hidden()
    expect(page.locator("#printout")).to_contain_text("× bp")


def test_by_keyboard_in_a_narrow_window(page):
    page.set_viewport_size({"width": 360, "height": 700})
    expect(page.locator("#limit")).to_have_text("2")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#result")).to_be_visible()
    page.get_by_label("Teaching mode").press("Space")
    expect(page.locator("#lesson")).to_contain_text("SSTO")
    page.get_by_text("Interactions, weights").press("Enter")
    page.get_by_label("Weights", exact=True).select_option("age")
    expect(page.locator("#printout")).to_contain_text("Weighted")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert (
        page.locator("input, select, textarea").evaluate_all(
            "all => all.filter(e => !e.labels.length && !e.ariaLabel).length"
        )
        == 0
    )


def test_every_kind_of_option_has_a_field(page, diabetes):
    page.get_by_role("button", name="Try the example").click()
    expect(page.locator("#printout")).to_contain_text("bmi")
    page.get_by_text("Interactions, weights").click()
    page.get_by_text("How the file is read").click()
    page.get_by_label("Method", exact=True).select_option("huber")
    expect(page.locator("#command")).to_contain_text("--method huber")
    for label, typed, printed in (
        ("Level", "0.9", "--level 0.9"),
        ("Where", "sex=1", "--where sex=1"),
        ("Exclude", "3, 17", "--exclude 3,17"),
        ("Missing", "bmi=21.6", "--missing bmi=21.6"),
    ):
        page.get_by_label(label, exact=True).fill(typed)
        page.keyboard.press("Tab")
        expect(page.locator("#command")).to_contain_text(printed)
    options = {"method": "huber", "level": 0.9, "where": {"sex": 1}, "exclude": [3, 17], "missing": {"bmi": [21.6]}}
    slope = lw.fit("progression ~ bmi", diabetes, **options).coefficients["estimate"][1]
    expect(page.locator("#printout")).to_contain_text(f"{slope:.4g} × bmi")
    page.get_by_label("Order", exact=True).select_option(label="Yes, with no column")
    expect(page.locator("#python")).to_contain_text("order=True")
    page.get_by_label("Remove where").click()
    expect(page.get_by_label("Where", exact=True)).to_have_value("")

"""Whole analyses in a real browser."""

import os
import random
import re
import shlex
import zipfile
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from support import mixed

import linewise as lw
from linewise.core.document import Grid

FRAME = mixed(120).round(3)
CSV = FRAME.to_csv(index=False)
CODE_WORDS = re.compile(r"\b[a-z]+_[a-z]+\b|\bcr[12]\b|\bhc[0-3]\b|factor\(|\b[a-z]+=|\[object|undefined\b|\bnull\b")
DROP = """files => {
    const dataTransfer = new DataTransfer();
    for (const [name, text] of files) dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""


# Takes one of the controls, and for a list one of its choices, by two numbers from 0 to 1.
USE_ANY = """([selector, which, choice]) => {
    const controls = document.querySelectorAll(selector);
    const control = controls[Math.floor(which * controls.length)];
    if (!control?.options) return control?.click();
    control.selectedIndex = Math.floor(choice * control.length);
    control.dispatchEvent(new Event("change"));
}"""
# Playwright's own actions take several round trips and frames each. This finds a control, uses it and waits in one.
ACT = """async ([action, target, value]) => {
    const until = (found) => new Promise((resolve, reject) => {
        const look = () => (found() ? resolve(found()) : setTimeout(look, 8));
        setTimeout(() => reject(new Error(`Waited in vain at ${action} ${target}`)), 30000);
        look();
    });
    const settled = () => until(() => document.body.dataset.busy === "false");
    const nameOf = (control) => control.ariaLabel
        ?? (control.labels?.[0]?.querySelector("span") ?? control.labels?.[0] ?? control).textContent;
    const [selector, name] = target;
    const control = await until(
        () => [...document.querySelectorAll(selector)].find((own) => name === null || nameOf(own) === name)
    );
    if (action === "click") control.click();
    if (action === "type" || action === "set") {
        control.value = value;
        if (control.value !== value) throw new Error(`${name} does not offer ${value}`);
        control.dispatchEvent(new Event("input"));
    }
    if (action === "set") control.dispatchEvent(new Event("change"));
    // The page hears of it in a microtask.
    await new Promise((resolve) => setTimeout(resolve));
    await settled();
}"""


def idle(page):
    page.evaluate(ACT, ["wait", ["body", None], None])


def give(page, content, name="data.csv"):
    file = {"name": name, "mimeType": "text/plain", "buffer": content.encode() if isinstance(content, str) else content}
    page.set_input_files(":is(.welcome, .source) [type=file]", file)
    idle(page)


def press(page, name, within="body"):
    page.evaluate(ACT, ["click", [f"{within} button", name], None])


def choose(page, label, value):
    page.evaluate(ACT, ["set", ["select", label], value])


def tick(page, label):
    page.evaluate(ACT, ["click", ["[type=checkbox]", label], None])


def enter(page, label, text):
    page.evaluate(ACT, ["set", ["input, textarea", label], text])


def show(page, tab):
    page.evaluate(ACT, ["click", [f"#tab-{tab}", None], None])


def fold(page, *names):
    for name in names:
        page.evaluate(ACT, ["click", [f"#{name} > summary", None], None])


def start(page, formula, content=CSV, name="data.csv"):
    """Open a table, and type a formula. Figures are slow to draw, so theirs is folded away."""
    give(page, content, name)
    page.evaluate("import('./store.js').then(({view}) => Object.assign(view.open, {figure: false, residuals: false}))")
    if formula:
        enter(page, "Formula", formula)


def formula_of(page):
    return page.locator("#formula").input_value()


def cells(page, within):
    return page.locator(f"{within} tbody").first.evaluate(
        "b => [...b.rows].map(r => [...r.cells].map(c => c.textContent))"
    )


def words(page, within):
    texts = """box => [...box.querySelectorAll("*")]
        .flatMap((own) => [...own.childNodes].filter((node) => node instanceof Text).map((node) => node.data))"""
    return "\n".join(page.eval_on_selector(within, texts))


def code_of(page):
    show(page, "report")
    return page.locator("#python").text_content()


def assert_shows(page, model):
    show(page, "answer")
    printed = next(element for element in model.document() if isinstance(element, Grid))
    assert [row[1:] for row in cells(page, "#coefficients")] == [list(row[1:]) for row in printed.rows]


def downloaded(page, name, within="body"):
    with page.expect_download() as download:
        press(page, name, within)
    return download.value.suggested_filename, download.value.path().read_bytes()


def test_a_whole_analysis_by_clicks(page, tmp_path):
    (path := tmp_path / "data.csv").write_text(CSV)
    start(page, None)
    tick(page, "Predictor: x")
    choose(page, "Outcome", "y")
    for name in ("g", "z"):
        tick(page, f"Predictor: {name}")
    choose(page, "How z enters", "logarithm")
    choose(page, "Baseline of g", "b")
    fold(page, "terms", "rows-options", "more-options", "names")
    press(page, "Add the interaction")
    choose(page, "Groups of related rows", "firm")
    choose(page, "Only rows where", "h")
    for level in (levels := ["h1", "h2", "h3", "h4", "h5"]):
        tick(page, level)
    choose(page, "Only rows where", "x")
    choose(page, "Comparison", ">")
    enter(page, "Only rows where: value to add", "1.5")
    enter(page, "Label of x", "dose")
    enter(page, "Unit of x", "mg")
    enter(page, "Step of x", "10")
    show(page, "data")
    pale = page.locator(".grid tbody tr").evaluate_all("rows => rows.map(row => row.classList.contains('outside'))")
    assert pale == (~FRAME.h.isin(levels) | (FRAME.x <= 1.5)).to_list()[: len(pale)] != [False] * len(pale)
    options = {"cluster": "firm", "where": {"h": levels, "x": {">": 1.5}}, "labels": {"x": "dose"}}
    model = lw.fit('y ~ x * factor(g, ref="b") + log(z)', path, units={"x": "mg"}, **options)
    assert_shows(page, model)
    expect(page.locator("#explanation")).to_contain_text(model.explain().document()[-1].text)
    seen = words(page, ".tab")
    assert "10 mg" in seen
    assert "× dose × [g = a]" in seen

    show(page, "tables")
    fold(page, "means", "slopes", "effects", "baseline")
    assert [float(row[1]) for row in cells(page, "#means")] == pytest.approx(model.means("g")["estimate"], rel=1e-3)
    assert f"{model.anova()['f'][0]:#.5g}" in cells(page, "#anova")[0]
    assert cells(page, "#baseline")[0][1].startswith(f"{FRAME.y[FRAME.h.isin(levels) & (FRAME.x > 1.5)].mean():.1f}")
    press(page, "Copy the table", "#paper")
    expect(page.locator("#said")).to_contain_text("copied")
    copied = page.evaluate("async () => (await (await navigator.clipboard.read())[0].getType('text/html')).text()")
    assert "<table" in copied
    assert cells(page, "#paper")[0][-2] in copied.replace("&nbsp;", "\xa0")
    assert b"dose" in zipfile.ZipFile(BytesIO(downloaded(page, "Download the table for Word", "#paper")[1])).read(
        "word/document.xml"
    )
    seen += words(page, ".tab")

    show(page, "compare")
    press(page, "Keep this model")
    tick(page, "Predictor: z")
    smaller = model.refit('y ~ x * factor(g, ref="b")')
    expect(page.locator("#comparison")).to_contain_text(f"{smaller.stats.r_squared:.3f}")
    seen += words(page, ".tab")
    press(page, "Go back to model 1")

    show(page, "predict")
    for name, value in (("x", "50"), ("z", "2")):
        enter(page, name, value)
    expected = model.predict(x=50, z=2, g="b")["fit"][0]
    assert float(cells(page, "#row")[0][0]) == pytest.approx(expected, rel=1e-2)
    expect(page.locator("#row")).to_contain_text("This is an extrapolation")
    page.get_by_label("Open a file of new rows").set_input_files(path)
    expect(page.locator("#file")).to_contain_text("120 rows")
    predicted = pd.read_csv(BytesIO(downloaded(page, "Download all the predictions")[1]))
    assert predicted.fit.to_list() == pytest.approx(model.predict(path)["fit"].to_list())
    seen += words(page, ".tab")

    show(page, "checks")
    assert not CODE_WORDS.findall(seen + words(page, ".tab") + words(page, "aside"))


@pytest.mark.usefixtures("visible")
def test_the_example_its_figure_and_its_code(page, run, tmp_path, monkeypatch, capsys):
    press(page, "Try the example")
    expect(page.locator("#figure figcaption")).to_contain_text("confidence")
    panel = page.locator("#figure .panel")
    panel.scroll_into_view_if_needed()
    # Row 368 has the largest bmi, so its dot is the last.
    dots = panel.locator("svg g[clip-path] use").evaluate_all(
        "all => all.map(dot => dot.getBoundingClientRect().toJSON())"
    )
    dot = max(dots, key=lambda box: box["x"])
    page.mouse.click(dot["x"] + dot["width"] / 2, dot["y"] + dot["height"] / 2)
    expect(page.locator(".tip")).to_contain_text("Row 368progression242bmi42.2")
    assert downloaded(page, "Download the figure as SVG")[1].count(b"<svg") == 1
    press(page, "Leave out")
    expect(page.locator("#changes")).to_contain_text("from 442 to 441")
    monkeypatch.chdir(tmp_path)
    exec(code_of(page), {})
    printed = str(lw.fit("progression ~ bmi", lw.example(), exclude=[368]))
    assert printed in capsys.readouterr().out
    assert printed in run(*shlex.split(page.locator("#command").text_content())[1:]).out
    name, report = downloaded(page, "HTML")
    assert (name, b"441" in report) == ("report.html", True)


def test_a_remedy_stays_says_what_changed_and_survives_everything(page, server):
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 5, 200)
    frame = pd.DataFrame({"x": x, "y": (x - 3) ** 2 + rng.normal(0, 0.3, 200), "z": rng.normal(size=200)})
    start(page, "y ~ x", frame.to_csv(index=False))
    page.locator("#verdict .finding", has_text="Linearity").locator("button").first.dispatch_event("click")
    expect(page.locator("#changes")).to_contain_text("Linearity went from “problem” to “nothing found”")
    curved = formula_of(page)
    tick(page, "Predictor: z")
    assert formula_of(page) == f"{curved} + z" != "y ~ x + z"
    page.evaluate(ACT, ["type", ["#formula", None], "y ~ half typ"])
    page.goto(f"{server.root}page.css")
    page.go_back()
    page.reload()
    expect(page.locator("#formula")).to_have_value("y ~ half typ")
    for expected in (curved, "y ~ x"):
        press(page, "Undo")
        assert formula_of(page) == expected
    page.keyboard.press("Control+Shift+Z")
    expect(page.locator("#formula")).to_have_value(curved)
    frame.loc[0, "y"] = 1.0
    give(page, frame.to_csv(index=False), "corrected.csv")
    assert_shows(page, lw.fit(curved, frame.to_dict("list")))


def test_unticking_takes_only_that_column_and_nothing_carries_over(page):
    start(page, "y ~ factor(firm, ref=2) + x + z")
    tick(page, "Predictor: z")
    assert formula_of(page) == "y ~ factor(firm, ref=2) + x"
    expect(page.get_by_label("Baseline of firm")).to_have_value("2")
    enter(page, "Formula", "y ~ x^2")
    expect(page.locator(".formula")).to_contain_text("I(x^2)")
    expect(page.get_by_label("Predictor: firm")).to_be_checked()
    enter(page, "Formula", "y ~ x * g")
    give(page, FRAME[["z", "w", "t"]].rename(columns=str.upper).to_csv(index=False))
    choose(page, "Outcome", "T")
    for name in "ZW":
        tick(page, f"Predictor: {name}")
    assert formula_of(page) == "T ~ Z + W"


def test_every_sheet_can_be_reached_and_a_row_is_left_out_only_where_it_was(page):
    book = BytesIO()
    with pd.ExcelWriter(book) as writer:
        for at, size in enumerate((120, 9, 10, 11, 12, 13)):
            FRAME[:size].to_excel(writer, sheet_name=f"Site {at + 1}", index=False)
    start(page, "y ~ x", book.getvalue())
    show(page, "data")
    tick(page, "Use row 3")
    assert 'exclude=[3], sheet="Site 1"' in code_of(page)
    choose(page, "Sheet", "Site 6")
    expect(page.locator("#said")).to_contain_text("Row 3 is no longer left out")
    assert_shows(page, lw.fit("y ~ x", FRAME[:13].to_dict("list")))
    press(page, "Leave it out here too")
    choose(page, "Outcome", "z")
    assert "exclude" not in code_of(page)
    expect(page.locator("#sheet option")).to_have_count(6)


def test_questions_keep_the_model_and_typed_values_are_read_as_the_file_was(page, tmp_path, monkeypatch):
    rows = [f"{x}.{x}00\t0{x}/0{1 + x % 3}/2024\t{y}" for x, y in enumerate((3, 5, 8, 9, 14, 15, 19), start=1)]
    press(page, "Paste cells")
    page.evaluate(ACT, ["type", ["#cells", None], "\n".join(["größe\tday\ty", *rows]).replace(".", ",")])
    with page.expect_response("**/api/edit"):
        press(page, "Use these cells")
    choose(page, "Outcome", "y")
    enter(page, "Formula", "y ~ größe + day")
    show(page, "data")
    expect(page.locator(".doubts .question")).to_have_count(2)
    press(page, "Read decimal points, and commas as thousands marks")
    press(page, "Read the day first")
    assert formula_of(page) == "y ~ größe + day"
    assert cells(page, ".grid")[0] == ["1", "1100", "2024-02-01", "3"]
    show(page, "predict")
    enter(page, "größe", "1,500")
    enter(page, "day", "04/03/2024")
    expect(page.locator("#row .note")).to_have_text("For größe = 1500 and day = 2024-03-04.")
    enter(page, "größe", "")
    expect(page.locator("#row table")).to_have_count(0)
    monkeypatch.chdir(tmp_path)
    exec(code_of(page), namespace := {})
    assert_shows(page, namespace["model"])


def test_from_a_yes_no_outcome_to_a_count(page):
    frame = FRAME.assign(died=FRAME.yes.map({0: "alive", 1: "dead"})).drop(columns="yes")
    start(page, None, frame.to_csv(index=False))
    choose(page, "Outcome", "died")
    tick(page, "Predictor: x")
    press(page, "Model the odds of dead")
    assert_shows(page, lw.fit("yes ~ x", FRAME.to_dict("list"), family="binomial"))
    choose(page, "Outcome", "g")
    choose(page, "Value of the outcome to explain", "c")
    assert_shows(page, lw.fit("c ~ x", {"c": FRAME.g.eq("c").to_list(), "x": FRAME.x.to_list()}, family="binomial"))
    choose(page, "Outcome", "count")
    choose(page, "Kind of outcome", "binomial")
    choose(page, "Out of", "t")
    choose(page, "Which counts", "(false)")
    assert_shows(page, lw.fit("cbind(count, t) ~ x", FRAME.to_dict("list"), family="binomial"))
    choose(page, "Out of", "(null)")
    choose(page, "Kind of outcome", "poisson")
    choose(page, "How x enters", "centred")
    tick(page, "Predictor: z")
    choose(page, "How z enters", "as exposure")
    assert_shows(page, lw.fit("count ~ center(x) + offset(log(z))", FRAME.to_dict("list"), family="poisson"))


def test_groups_and_instruments_by_clicks(page):
    data = FRAME.assign(d=FRAME.x + FRAME.w).to_dict("list")
    start(page, "y ~ d", pd.DataFrame(data).to_csv(index=False))
    fold(page, "groups", "instruments", "more-options")
    choose(page, "Rows are grouped by", "firm")
    for label in ("Predictor: z", "Estimate the variances by REML", "Own slope of d", "These may be correlated"):
        tick(page, label)
    assert_shows(page, lw.fit("y ~ d + z + (d || firm)", data, reml=False))
    choose(page, "The groups are", "absorbed")
    expect(page.locator("#said")).to_contain_text("lost a slope")
    choose(page, "Add its instrument", "x")
    choose(page, "Groups of related rows", "firm")
    choose(page, "And in a second way", "h")
    model = lw.fit("y ~ z | firm | d ~ x", data, cluster=["firm", "h"])
    assert_shows(page, model)
    assert float(cells(page, "#stage")[0][3]) ** 2 == pytest.approx(model.first_stage.f, rel=0.01)
    assert not CODE_WORDS.findall(words(page, ".tab") + words(page, "aside"))


def test_replicates_as_a_standard_curve_and_its_document(page, tmp_path):
    rows = [f"{x},{x + 0.1},{x * 0.98},{x * 1.03}" for x in (1, 2, 4, 8, 16)]
    (path := tmp_path / "data.csv").write_text("\n".join(["dose,signal,,", *rows]))
    start(page, None, path.read_text())
    choose(page, "Outcome", "signal")
    assert [row[-1] for row in cells(page, ".grid")[:4]] == ["1.1", "0.98", "1.03", "2.1"]
    tick(page, "Predictor: dose")
    assert_shows(page, lw.fit("signal ~ dose", path))
    show(page, "predict")
    fold(page, "curve")
    enter(page, "Readings of signal to convert", "5, 30")
    expected = lw.calibrate("signal ~ dose", path, [5, 30]).unknowns
    assert [float(row[1]) for row in cells(page, "#curve")] == pytest.approx(expected["x"], abs=0.05)
    assert [row[-1] for row in cells(page, "#curve")] == ["ok", "above range"]
    assert b"above range" in downloaded(page, "Download the document as HTML")[1]


@pytest.mark.usefixtures("visible")
def test_bad_files_are_said_in_view_and_lose_nothing(page):
    page.set_viewport_size({"width": 375, "height": 600})
    start(page, "y ~ x")
    page.evaluate("scrollTo(0, 1e6)")
    for files, cause in (
        ([["ragged.csv", "a,b,c\n1,2\n3,4,5,6\n7\n"]], "line 2 has 2 fields where the header has 3"),
        ([["one.csv", CSV], ["two.csv", CSV]], "2 files were dropped"),
    ):
        page.evaluate(DROP, files)
        expect(page.locator("#refusal")).to_contain_text(cause)
        expect(page.locator("#refusal")).to_be_in_viewport(ratio=1)
        assert formula_of(page) == "y ~ x"
    press(page, "Open two.csv")
    expect(page.locator(".source")).to_contain_text("two.csv")
    expect(page.locator("#refusal")).to_have_count(0)


@pytest.mark.usefixtures("visible")
def test_slow_work_is_dimmed_measured_and_can_be_cancelled(page):
    start(page, "y ~ x")
    before, held = cells(page, "#coefficients"), []
    page.route(
        re.compile("api/(section|verdict)"),
        lambda r: held.append(r) if "z" in r.request.post_data_json["formula"] else r.continue_(),
    )
    # As for a table that is too large for its answers to come with the step.
    page.route("**/api/edit", lambda route: route.fulfill(json=route.fetch().json() | {"ahead": {}}))
    page.route("**/api/state?*", lambda route: route.fulfill(json={"progress": 0.4}))
    table = page.locator("#coefficients table").element_handle()
    page.get_by_label("Predictor: z").check()
    expect(page.locator("#busy")).to_contain_text("40%")
    expect(page.locator("#coefficients .results")).to_have_css("opacity", "0.4")
    assert table.evaluate("table => table.isConnected")
    press(page, "Cancel")
    assert (formula_of(page), cells(page, "#coefficients")) == ("y ~ x", before)
    page.route("**/api/upload?*", held.append)
    page.evaluate(DROP, [["large.csv", CSV]])
    expect(page.locator("#busy")).to_contain_text("Loading large.csv")
    press(page, "Cancel")
    expect(page.locator(".source")).to_contain_text("data.csv")
    for route in held:
        route.abort()


@pytest.mark.usefixtures("visible")
def test_the_grid_reaches_any_row_and_marks_the_flagged(page):
    x = np.arange(1, 250_001)
    give(page, "x\n" + "\n".join(map(str, x)))
    page.locator(".grid").evaluate("box => box.scrollTop = box.scrollHeight")
    expect(page.locator(".grid tbody tr").last).to_have_text("250000250000")
    enter(page, "Go to row", "222,222")
    expect(page.locator(".grid .chosen td")).to_have_text("222222")
    give(page, FRAME.assign(y=FRAME.y + 90 * (FRAME.index == 4)).to_csv(index=False))
    enter(page, "Formula", "y ~ x")
    expect(page.locator("#figure .ring.flagged")).to_have_count(1)
    show(page, "data")
    expect(page.locator(".grid .flagged th")).to_have_text("5")


def test_names_and_cells_stay_text_and_two_tabs_do_not_mix(page, server):
    name = "<img src=x onerror=alert(1)>"
    start(page, "y ~ x", "x,y\n" + "".join(f"{x},{7 * x}\n" for x in range(9)))
    other = page.context.new_page()
    other.goto(server.address)
    press(other, "Go on with data.csv")
    assert formula_of(other) == "y ~ x"
    marked_up = FRAME.assign(g="<b>" + FRAME.g).rename(columns={"g": name})
    start(page, None, marked_up.to_csv(index=False), "<i>.csv")
    choose(page, "Outcome", "y")
    tick(page, f"Predictor: {name}")
    expect(page.locator("#coefficients")).to_contain_text(f"[{name} = <b>b]")
    expect(page.locator(".source")).to_contain_text("<i>.csv")
    assert page.locator("b, i, img").count() == 0
    show(other, "tables")
    assert cells(other, "#paper")[1][:2] == ["x", "7"]
    other.close()


@pytest.mark.usefixtures("visible")
def test_by_keyboard_in_a_narrow_window(page):
    page.set_viewport_size({"width": 375, "height": 700})
    idle(page)
    page.get_by_label("Open a file").focus()
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    idle(page)
    page.get_by_label("Predictor: bp").press("Space")
    idle(page)
    expect(page.get_by_label("Predictor: bp")).to_be_focused()
    page.locator("#formula").fill("progression ~ bp^2")
    page.keyboard.press("Enter")
    expect(page.locator(".formula .callout")).to_be_in_viewport()
    page.get_by_role("button", name="To the results").press("Enter")
    unnamed = "all => all.filter(e => !e.labels.length && !e.ariaLabel).length"
    for _ in range(7):
        page.keyboard.press("ArrowRight")
        idle(page)
        expect(page.locator("[role=tab][aria-selected=true]:focus")).to_be_in_viewport(ratio=0.9)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert page.locator("input, select, textarea").evaluate_all(unnamed) == 0


@pytest.mark.parametrize("seed", range(int(os.environ.get("LINEWISE_WALKS", "1"))))
def test_after_a_random_walk_the_numbers_are_those_of_the_code(page, seed, tmp_path, monkeypatch):
    """LINEWISE_WALKS sets the number of walks."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data.csv").write_text(CSV)
    rng = random.Random(seed)
    start(page, "y ~ x + g")
    fold(page, "terms", "groups", "instruments", "rows-options", "more-options", "names")
    page.evaluate(
        "import('./store.js').then(({view}) => Object.assign(view.open, {coefficients: true, methods: false}))"
    )

    def use(selector):
        page.evaluate(USE_ANY, [selector, rng.random(), rng.random()])

    typed = ["y ~ x * g", "log(y) ~ poly(x, 2) + I(z/w)", "y ~ (", "z ~ . - t", "y ~ x + bend(x)", "y ~ g | h | x ~ z"]
    moves = (
        lambda: use(".columns input"),
        lambda: use(".columns select"),
        lambda: use("aside select"),
        lambda: use(".kind select, #option-select, #option-impute, #option-cluster, #option-cluster-second"),
        lambda: use("#groups > :not(summary) :is(select, input, button)"),
        lambda: use("#add-groups, #instruments select, #instruments button"),
        lambda: use("#terms button, #terms input, .levels input"),
        lambda: use("#results .finding button, #results .notice button, .callout button"),
        lambda: use(".history button"),
        lambda: enter(page, "Formula", rng.choice([*typed, "y ~ x + z + (1 + x | firm)"])),
        lambda: enter(page, "Rows left out", rng.choice(["", "3, 17", "x"])),
    )
    # Each kind of move comes twice.
    for step, move in enumerate(rng.sample(moves * 2, 2 * len(moves)), start=1):
        move()
        # Every other move is made while the last is still under way.
        if step % 2 == 0:
            idle(page)
        if step % 6 == 4:
            while page.locator("#verdict .callout").count():
                press(page, "Undo")
            if not page.locator("#verdict").count():
                enter(page, "Formula", "y ~ z")
            exec(code_of(page).partition("\nprint")[0], namespace := {})
            assert_shows(page, namespace["model"])


def test_a_kept_model_does_not_leave_out_other_rows_once_they_are_numbered_anew(page):
    start(page, "y ~ x", CSV.splitlines()[0] + "\n" + CSV)
    take = "step => import('./store.js').then(({take}) => take(step))"
    page.evaluate(take, {"do": "apply", "options": {"header_row": 2}})
    page.evaluate(take, {"do": "row", "row": 3, "on": False})
    show(page, "compare")
    press(page, "Keep this model")
    kept = "import('./store.js').then(({steps}) => steps.now.kept.map((model) => model.options.exclude))"
    page.evaluate(take, {"do": "apply", "options": {"missing": ["-9"]}})
    assert page.evaluate(kept) == [[3]]
    page.evaluate(take, {"do": "apply", "options": {"header_row": 1}})
    assert page.evaluate(kept) == []

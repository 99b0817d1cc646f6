"""What a group is called changes no number."""

import pytest
from support import close, mixed

import linewise as lw

FRAME = mixed(120).assign(year=lambda t: t.groupby("h").cumcount())
# NumPy keeps a text of up to 15 bytes in the array itself, and a longer one apart.
NAMES = {
    "long": lambda label: f"General Hospital {label}",
    "of many lengths": lambda label: label + "x" * 9 * int(label[1]),
}


def errors(formula, **options):
    return lambda data: lw.fit(formula, data, **options).coefficients["std_error"]


QUESTIONS = {
    "two-way clusters": errors("y ~ x", cluster=["h", "firm"]),
    "clusters in chunks": errors("y ~ x", cluster="h", chunk_rows=17),
    "Newey-West in a panel": errors("y ~ x", cluster="h", order="year", se="hac"),
    "absorbed effects": errors("y ~ x | h + g", cluster="h"),
    "folds": lambda data: lw.fit("y ~ x", data, cluster="h").validate().rmse,
    "crossed folds": lambda data: lw.fit("y ~ x", data, cluster="h:g").validate().rmse,
    "groups in chunks": lambda data: lw.fit_by("y ~ x", data, "h", chunk_rows=17).coefficients["estimate"],
    "two groupings": lambda data: lw.fit_by("y ~ 1", data, ["h", "g"], chunk_rows=17).coefficients["estimate"],
}


@pytest.mark.parametrize("names", NAMES)
@pytest.mark.parametrize("question", QUESTIONS)
def test_long_labels_give_the_answer_of_short_ones(question, names):
    ask = QUESTIONS[question]
    close(ask(FRAME.assign(h=FRAME.h.map(NAMES[names]))), ask(FRAME))


def test_unsigned_identifiers_keep_their_digits_beside_a_chunk_of_small_ones():
    rows = FRAME.sort_values("firm")
    huge = rows.assign(firm=rows.firm.astype("uint64") + (rows.firm > 3).astype("uint64") * 2**63)
    for ask in (errors("y ~ x", cluster="firm", chunk_rows=17), errors("y ~ x | firm", chunk_rows=17)):
        close(ask(huge), ask(rows))


@pytest.mark.parametrize("formula", ["y ~ x | dose", "y ~ x + (1 | dose)"])
def test_groups_in_single_precision_keep_their_digits(formula, tmp_path):
    frame = mixed().assign(dose=lambda d: ((d.firm + 1) / 10).astype("float32"))
    model = lw.fit(formula, frame)
    model.save(tmp_path / "model.json", group_effects=True)
    for own in (model, lw.load(tmp_path / "model.json")):
        assert list(own.group_effects["level"][:3]) == ["0.1", "0.2", "0.3"]
        close(own.predict(frame.assign(dose=(frame.firm + 1) / 10))["fit"], model.fitted)

"""The files of SPSS, Stata and SAS."""

import datetime

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from support import close

import linewise as lw
from linewise import LinewiseError

WRITERS = {
    "sav": pyreadstat.write_sav,
    "por": pyreadstat.write_por,
    "dta": pyreadstat.write_dta,
    "xpt": pyreadstat.write_xport,
}


@pytest.fixture(params=["sav", "dta"])
def labelled(request, tmp_path):
    def labelled(values, labels):
        path = tmp_path / f"d.{request.param}"
        write = getattr(pyreadstat, f"write_{request.param}")
        write(pd.DataFrame({"x": values}), path, column_labels=["The answer"], variable_value_labels={"x": labels})
        return path

    return labelled


def test_a_labelled_column_is_a_factor_in_code_order(labelled, load):
    read = load(labelled([3, 1, None, 2], {1: "low", 2: "mid", 3: "high", 4: "unused"}))
    info = read.scan.info["x"]
    assert read.columns["x"] == ["high", "low", None, "mid"]
    assert (info.levels, info.codes, info.label) == (
        ("low", "mid", "high"),
        {"low": 1, "mid": 2, "high": 3},
        "The answer",
    )


def test_codes_that_share_a_label_stay_apart(labelled, load):
    assert load(labelled([1, 2], {1: "other", 2: "other"})).columns["x"] == ["other (1)", "other (2)"]


def test_a_scale_with_labelled_ends_is_numbers(labelled, load):
    path = labelled([1, 2, 3, 4, 5], {1: "never", 5: "always"})
    assert load(path).columns["x"] == [1, 2, 3, 4, 5]
    assert "never" in load(path).notices
    assert load(path, labels="x").scan.info["x"].levels == ("never", "2", "3", "4", "always")


def test_a_measurement_with_a_code_for_no_answer_stops_the_run(labelled, load):
    path = labelled([20, 45, 97, 71], {97: "Refused"})
    with pytest.raises(LinewiseError, match=r'97 \("Refused"\), first in row 3') as refusal:
        load(path)
    declare, keep = refusal.value.ways
    assert load(path, **declare.options).columns["x"] == [20, 45, None, 71]
    assert load(path, **keep.options).columns["x"] == [20, 45, 97, 71]


def test_a_code_for_no_answer_is_a_category_but_never_a_number(tmp_path):
    frame = pd.DataFrame({"q": [1, 2, 3, 9, 2, 3], "x": [1.0, 2, 3, 4, 2, 3]})
    labels = {"q": {1: "low", 2: "mid", 3: "high", 9: "Refused"}}
    pyreadstat.write_sav(frame, path := tmp_path / "d.sav", variable_value_labels=labels)
    assert len(lw.fit("x ~ q", path).coefficients) == 4
    with pytest.raises(LinewiseError, match=r'9 \("Refused"\)') as stop:
        lw.fit("q ~ x", path)
    declared, kept = (lw.fit("q ~ x", path, **way.options) for way in stop.value.ways)
    close(declared.coefficients["estimate"], [0, 1], atol=1e-12)
    close(kept.coefficients["estimate"], np.polyfit(frame.x, frame.q, 1)[::-1])


@pytest.fixture
def formatted(tmp_path):
    """A file with one column x of numbers in a display format, and a missing value last."""

    def formatted(ending, display, values):
        frame = pd.DataFrame({"x": [*map(float, values), None], "n": 1.0})
        WRITERS[ending](frame, path := tmp_path / f"d.{ending}", variable_format={"x": display})
        if ending == "por":
            # pyreadstat writes every number of a portable file as F8.2. N is the code of ADATE.
            path.write_bytes(path.read_bytes().replace(b"X5/8/2/5/8/2/", b"XN/A/0/N/A/0/"))
        return path

    return formatted


@pytest.mark.parametrize(
    "display", ["%td", "%tdDD/NN/CCYY", "%tw", "%tm", "%tmMon_CCYY", "%tq", "%th", "%tcDDmonCCYY_HH:MM"]
)
def test_stata_dates_agree_with_pandas(formatted, load, display):
    counts = np.random.default_rng(0).integers(-130, 130, 40) * (3_600_000_123 if "%tc" in display else 1)
    path = formatted("dta", display, counts)
    days = (pd.read_stata(path).x[:-1] - pd.Timestamp(1970, 1, 1)) / pd.Timedelta(days=1)
    read = load(path, "x")
    assert (read.scan.info["x"].kind, read.columns["x"][-1]) == ("date", None)
    close(read.columns["x"][:-1], days, rtol=1e-14)


DAY = datetime.date(2020, 3, 1)
SAS_DAYS, SPSS_DAYS = (DAY - datetime.date(1960, 1, 1)).days, (DAY - datetime.date(1582, 10, 14)).days
DATES = [
    *[
        ("xpt", name, SAS_DAYS)
        for name in ["DATE9.", "MONYY7.", "YYQ6.", "YYMMN6.", "WORDDATE18.", "YEAR4.", "E8601DA10.", "NLDATE20."]
    ],
    *[("xpt", name, SAS_DAYS * 86400) for name in ["DATETIME20.3", "DTDATE9.", "DTMONYY7.", "E8601DN10.", "TOD8."]],
    *[
        ("sav", name, SPSS_DAYS * 86400)
        for name in ["ADATE10", "JDATE7", "MOYR8", "QYR8", "WKYR10", "DATETIME20", "YMDHMS19"]
    ],
    ("por", "ADATE10", SPSS_DAYS * 86400),
    ("dta", "%-tdCCYY", SAS_DAYS),
    ("dta", "%dD_m_Y", SAS_DAYS),
    ("dta", "%tcHH:MM", SAS_DAYS * 86_400_000),
    # There were 27 leap seconds by then.
    ("dta", "%tC", SAS_DAYS * 86_400_000 + 27_000),
]


@pytest.mark.parametrize(("ending", "display", "value"), DATES)
def test_dates_are_days_since_1970(formatted, load, ending, display, value):
    assert load(formatted(ending, display, [value]), "x").columns["x"] == [18322, None]


@pytest.mark.parametrize(
    ("ending", "display"), [("dta", "%ty"), ("dta", "%tg"), ("sav", "PCT8.1"), ("xpt", "DTHCAUS.")]
)
def test_other_formats_stay_numbers(formatted, load, ending, display):
    assert load(formatted(ending, display, [2020, 2021]), "x").columns["x"] == [2020, 2021, None]


def test_spss_weekdays_are_named(formatted, load):
    assert load(formatted("sav", "WKDAY9", [1, 2, 7]), "x").columns["x"] == ["Sunday", "Monday", "Saturday", None]


def test_sas_percentages_are_read_as_shown(formatted, load):
    path = formatted("xpt", "PERCENT8.1", [0.07, 0.125])
    read = load(path, "x")
    assert read.columns["x"] == [7, 12.5, None]
    assert load(path, "x", **read.scan.notices[0].ways[0].options).columns["x"] == [0.07, 0.125, None]


@pytest.mark.parametrize("version", [5, 8])
def test_the_data_sets_of_a_transport_file(tmp_path, saved, load, version):
    tables = {"A": {"x": [1.0, 2], "y": [3.0, 4]}, "B": {"x": [5.0], "y": [6.0]}, "C": {"z": [7.0, 8, 9]}}
    content = b""
    for name, table in tables.items():
        pyreadstat.write_xport(pd.DataFrame(table), tmp_path / "one", table_name=name, file_format_version=version)
        content += (tmp_path / "one").read_bytes()[240 if content else 0 :]
    path = saved(content, "d.xpt")
    with pytest.raises(LinewiseError, match="data sets A and B") as stop:
        load(path, "x y")
    assert [load(path, "x y", **way.options).columns for way in stop.value.ways] == [tables["A"], tables["B"]]
    assert load(path, "z").columns == load(path, sheet=3).columns == tables["C"]
    assert 'sheet="B"' in load(path).notices
    with pytest.raises(LinewiseError, match="no data set D"):
        load(path, sheet="D")


def test_encodings_go_by_the_names_that_python_has(tmp_path, saved, load):
    pd.DataFrame({"g": ["é", "a"]}).to_stata(path := tmp_path / "d.dta", write_index=False)
    for encoding, letter in {"latin-1": "é", "windows-1251": "й", "mac_roman": "È", "iso8859_7": "ι"}.items():
        assert load(path, encoding=encoding).columns["g"] == [letter, "a"]


@pytest.mark.parametrize("ending", ["sav", "xpt"])
def test_text_in_another_encoding_than_the_file_claims(tmp_path, saved, load, ending):
    WRITERS[ending](pd.DataFrame({"g": ["caf~s", "other"]}), tmp_path / "plain")
    path = saved((tmp_path / "plain").read_bytes().replace(b"caf~", b"caf\xe9"), f"d.{ending}")
    with pytest.raises(LinewiseError, match="encoding") as stop:
        load(path)
    assert load(path, **stop.value.ways[0].options).columns["g"] == ["cafés", "other"]


@pytest.mark.parametrize(
    ("ending", "display", "per_second"),
    [
        ("sav", "TIME8", 1),
        ("sav", "DTIME11", 1),
        ("sav", "MTIME8", 1),
        ("xpt", "HHMM5.", 1),
        ("dta", "%tcHH:MM:SS", 1000),
    ],
)
def test_times_give_the_numbers_of_a_csv(formatted, saved, load, ending, display, per_second):
    path = formatted(ending, display, [per_second * seconds for seconds in (30.5, 4500, 129_600, -900)])
    expected = load(saved("x,n\n0:00:30.5,1\n1:15:00,1\n36:00:00,1\n-0:15:00,1\n,1\n"), "x").columns["x"]
    close(np.array(expected[:4]) / expected[1], np.array([30.5, 4500, 129_600, -900]) / 4500)
    close(load(path, "x").columns["x"], expected)

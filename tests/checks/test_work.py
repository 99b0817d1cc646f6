"""The checks make no refit that cannot change a finding, and keep to their bounds on large tables."""

from collections import Counter

import numpy as np
import pytest
from built import cells, check, remedy, text, ways

import linewise as lw
from linewise.checks import choosing, diagnosis, run
from linewise.checks.assumptions import independence, lost_rows, omitted_column
from linewise.checks.patterns import suspects
from linewise.inference.diagnostics.refit import Refit


@pytest.fixture
def calls(monkeypatch):
    """Record the arguments of each call of a function."""

    def watch(owner, name):
        made, function = [], getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given, **named: made.append(given) or function(*given, **named))
        return made

    return watch


def options(refits):
    return [dict(changes) for _, changes in refits]


def test_a_clean_table_is_never_refitted_in_full_nor_copied(rng, calls):
    refits, partial, sought = calls(diagnosis, "refitted"), calls(Refit, "on"), calls(suspects, "measure_spread")
    x, e = rng.uniform(size=(2, 200))
    assert not check("y ~ x", x=x, y=x + e).problems
    assert not refits and not sought and all(len(keep) < 200 for _, keep, *_ in partial)


def test_an_answer_that_any_plain_model_takes_is_not_tried(rng, calls):
    refits = calls(diagnosis, "refitted")
    finding = check("y ~ x", x=rng.normal(size=200), y=rng.normal(size=200).cumsum())["independence"]
    assert ways(finding) == [{"order": True}] and {"order": True} not in options(refits)


def test_other_errors_are_tried_on_the_same_residuals(rng, calls):
    made, x = calls(diagnosis.Diagnosis, "__init__"), rng.normal(size=300)
    assert remedy(check("y ~ x", x=x, y=x * rng.normal(size=300))["equal_variance"]) == {"se": "hc3"}
    assert len(made) == 1


def test_the_search_ends_at_a_remedy_that_leaves_nothing_wrong(rng, calls):
    made, (x, z, e) = calls(diagnosis.Diagnosis, "__init__"), rng.normal(size=(3, 300))
    assert remedy(check("y ~ x", x=x, y=x * x + e, z=z)["linearity"]) == "y ~ x + I(x^2)"
    # Nor does its trial read a column that makes no groups.
    assert [given[2:] for given in made] == [(), ([],)]


def test_among_many_rows_the_first_remedy_that_clears_is_taken(rng, calls, monkeypatch):
    x = rng.normal(size=300)
    y = x * x + rng.normal(size=300) + 30 * (np.arange(300) < 2)
    compared = calls(choosing, "_faults_left")
    check("y ~ x", x=x, y=y)
    assert len(compared) > 1
    compared.clear()
    monkeypatch.setattr(choosing, "_MOST_COMPARED_ROWS", 299)
    check("y ~ x", x=x, y=y)
    assert len(compared) == 1


def test_the_fit_without_a_stray_is_made_once(rng, calls):
    again, x = calls(diagnosis, "without_rows"), rng.normal(size=50)
    finding = check("y ~ x", x=x, y=x + rng.normal(size=50) + 40 * (np.arange(50) == 3))["outliers"]
    assert remedy(finding) == {"exclude": [4]} and not again


@pytest.mark.parametrize(("family", "overlap", "count"), [("binomial", 0, 0), ("gaussian", 1, 0), ("binomial", 1, 1)])
def test_an_unused_column_is_refitted_in_full_only_where_it_may_separate(rng, calls, family, overlap, count):
    refits, (x, z) = calls(diagnosis, "refitted"), rng.normal(size=(2, 21_000))
    y = (1 - overlap) * x + z * (0.3 + overlap) + rng.logistic(size=len(x))
    check("y ~ x", {"family": family}, x=x + overlap * z, z=z, y=y if family == "gaussian" else y > 0)
    assert options(refits).count({"formula": "y ~ x + z"}) == count


def test_a_few_gaps_and_sound_limits_cost_no_pass(rng, calls):
    passes, (x, e) = calls(lost_rows, "_selected_rows"), rng.normal(size=(2, 21_000))
    model = lw.fit("y ~ x", {"x": np.where(e > 3, np.nan, x), "y": x + rng.normal(size=len(x))})
    assert not model.check().problems
    assert not passes and "scatter" not in vars(model._result)


def test_long_products_are_kept_from_the_threads_of_blas(rng, monkeypatch):
    held = Counter()

    class Hold:
        def __enter__(self):
            held["times"] += 1

        def __exit__(self, *_):
            pass

    monkeypatch.setattr(run, "single_threaded_blas", Hold())
    for rows in (100, 4_000):
        check("y ~ x", x=rng.normal(size=rows), y=rng.normal(size=rows))
    assert held["times"] == 1


def test_past_the_bound_on_grouped_rows_there_is_one_way_of_clustering(rng, monkeypatch):
    rater, item = cells(20, 20)
    x, y = rng.normal(size=(2, 20))[:, rater] + rng.normal(size=(2, 20))[:, item] + rng.normal(size=(2, 400))
    monkeypatch.setattr(independence, "MOST_GROUPED", 399)
    finding = check("y ~ x", {"cluster": "rater"}, x=x, y=y, rater=text(rater), item=text(item))["independence"]
    assert finding.columns == ("item",) and not any(isinstance(way.get("cluster"), list) for way in ways(finding))


def test_past_that_bound_no_fit_within_the_groups_is_made(rng, monkeypatch):
    group, _ = cells(60, 6)
    level, (x, e) = rng.normal(size=60)[group], rng.normal(size=(2, 360))
    data = {"x": x + level, "y": e + 3 * level, "group": text(group)}
    assert check("y ~ x", **data)["omitted_column"].columns == ("group",)
    monkeypatch.setattr(omitted_column, "MOST_GROUPED", 359)
    assert "omitted_column" not in [finding.name for finding in check("y ~ x", **data)]


def test_more_rows_than_can_be_imputed_are_not_offered_imputation(rng, monkeypatch):
    x, y = rng.normal(size=(2, 200))
    data = {"x": np.where(y > 0.5, np.nan, x), "y": x + y}
    assert ways(check("y ~ x", **data)["missing_values"]) == [{"impute": 20}]
    monkeypatch.setattr(lost_rows, "MOST_ROWS", 199)
    assert not ways(check("y ~ x", **data)["missing_values"])

import json
import re
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import special
from support import close, mixed, said

import linewise as lw
from linewise.core.document import Paragraph

TERMS = ["a", "b", "c", "total", "g", "a:b", "a:g"]


def table(seed, rows=90):
    """Correlated columns, one that is the sum of two, and a factor."""
    rng = np.random.default_rng(seed)
    a, b, c = rng.normal(size=(3, rows)) + rng.normal(size=rows)
    frame = pd.DataFrame({"a": a, "b": b, "c": c, "total": b + c, "g": rng.choice(list("pqr"), rows)})
    linear = np.column_stack([a, b, c, frame.g == "q", a * b / 2]) @ rng.normal(0, 0.4, 5)
    return frame.assign(
        y=linear + rng.normal(size=rows),
        yes=rng.binomial(1, special.expit(linear)),
        count=rng.poisson(np.exp(linear / 2)),
        w=rng.uniform(0.5, 2, rows),
    )


def criteria(frame, fit, criterion):
    """statsmodels' criterion for every subset of the terms in which an interaction has its parts."""
    columns = {name: frame[[name]].to_numpy() for name in TERMS[:4]} | {"g": pd.get_dummies(frame.g).to_numpy()[:, 1:]}
    columns |= {"a:b": columns["a"] * columns["b"], "a:g": columns["a"] * columns["g"]}
    found, charge = {}, 2 if criterion == "aic" else np.log(len(frame))
    for terms in (terms for size in range(8) for terms in combinations(TERMS, size)):
        # Any two of b, c and their total span the same columns as all three.
        if all(set(term.split(":")) <= set(terms) for term in terms) and not {"b", "c", "total"} <= set(terms):
            x = np.column_stack([np.ones(len(frame)), *(columns[term] for term in terms)])
            found[frozenset(terms)] = -2 * fit(x).llf + charge * x.shape[1]
    return found


@pytest.mark.parametrize(
    ("seed", "criterion", "outcome", "options", "family"),
    [
        *((seed, ("aic", "bic")[seed % 2], "y", {"weights": "w"}, None) for seed in range(3)),
        (1, "aic", "yes", {"family": "binomial"}, sm.families.Binomial()),
        (2, "bic", "yes", {"family": "binomial", "link": "probit"}, sm.families.Binomial(sm.families.links.Probit())),
        (3, "aic", "count", {"family": "poisson"}, sm.families.Poisson()),
    ],
)
def test_the_best_subset_is_that_of_trying_all(seed, criterion, outcome, options, family):
    frame = table(seed)
    y = frame[outcome].to_numpy()
    scores = criteria(frame, lambda x: (sm.GLM(y, x, family) if family else sm.WLS(y, x, frame.w)).fit(), criterion)
    selection = lw.select(f"{outcome} ~ {' + '.join(TERMS)}", frame, criterion, resamples=0, **options)
    terms = selection.terms.set_index("term")
    chosen = frozenset(terms.index[terms.chosen])
    close(scores[chosen], min(scores.values()), 1e-9)
    close(
        terms.change["a:g"],
        scores[chosen - {"a:g"} if "a:g" in chosen else chosen | {"a", "g", "a:g"}] - scores[chosen],
        0,
        1e-3,
    )
    assert selection.exhaustive
    close(
        selection.model.coefficients.estimate, lw.fit(selection.model.formula, frame, **options).coefficients.estimate
    )


def test_bounds_find_a_subset_that_the_steps_miss():
    rng = np.random.default_rng(340)
    x = rng.normal(size=(40, 8)) + 2 * rng.normal(size=(40, 1))
    y = x @ rng.normal(0, 0.3, 8) + rng.normal(size=40)

    def bic(columns):
        return 40 * np.log(np.linalg.lstsq(np.c_[np.ones(40), x[:, columns]], y)[1][0]) + np.log(40) * len(columns)

    best = min((columns for size in range(1, 9) for columns in combinations(range(8), size)), key=bic)
    chosen = lw.select("y ~ .", pd.DataFrame(x).add_prefix("x").assign(y=y)).model.formula
    assert chosen == "y ~ " + " + ".join(f"x{at}" for at in best)


def test_many_terms_go_stepwise_and_more_than_rows_are_capped():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300, 60))).add_prefix("x")
    frame["y"] = frame.x3 - frame.x40 + rng.normal(size=300)
    selection = lw.select("y ~ .", frame, resamples=5)
    terms = selection.terms.set_index("term")
    assert not selection.exhaustive and (terms.change > 0).all()
    assert terms.share[["x3", "x40"]].tolist() == [1, 1] and terms.share.mean() < 0.1
    wide = lw.select("y ~ .", frame[:30]).model
    assert wide.stats.df_residual >= 15 and 'method="lasso"' in said(wide)


def test_all_models_have_the_same_rows_and_new_rows_need_only_the_chosen_columns():
    frame = mixed().assign(w=lambda rows: rows.w.where(rows.index >= 50))
    model = lw.select("y ~ x + z + w", frame).model
    assert (model.formula, model.stats.n, model.refit(se="hc3").stats.n) == ("y ~ x + z", 250, 250)
    close(model.predict(x=1, z=2).fit, lw.fit("y ~ x + z", frame[50:]).predict(x=1, z=2).fit)


@pytest.mark.parametrize("terms", ["0 + h + g + x", "z:w + z:g + x"])
def test_a_term_keeps_those_that_decide_its_columns(terms):
    frame = mixed(600).assign(y=lambda rows: rows.x + 3 * (rows.g == "b") * rows.z + rows.y / 99)
    chosen, every = (lw.fit(f"y ~ {terms}", frame, select=criterion).coefficients.term for criterion in ("bic", None))
    assert set(chosen) <= set(every) and any("g[b]" in name for name in chosen)


def test_validation_selects_anew_and_finds_nothing_in_noise():
    def noise(seed):
        return pd.DataFrame(np.random.default_rng(seed).normal(size=(60, 16))).add_prefix("x")

    models = [lw.select("x0 ~ .", noise(seed), "aic").model for seed in range(4)]
    assert np.mean([model.validate(3).r_squared for model in models]) < 0
    assert np.mean([lw.fit(m.formula, noise(seed)).validate().r_squared for seed, m in enumerate(models)]) > 0
    early, late = lw.select("x0 ~ .", noise(1)[:45], "aic").model, noise(1)[45:]
    assert early.formula != models[1].formula
    close(models[1].refit(order=True).validate(holdout=0.25).mae, (late.x0 - early.predict(late).fit).abs().mean())


def test_resamples_keep_clusters_whole():
    """A column that marks one cluster is chosen just when that cluster is drawn."""
    frame = mixed().assign(one=lambda rows: 1.0 * (rows.firm == 3), y=lambda rows: rows.y + 50 * rows.one)
    shares = [lw.select("y ~ one + x", frame, resamples=25, cluster=c).terms.share[0] for c in (None, "firm")]
    assert shares[0] == 1 and abs(shares[1] - 8 / 12) < 0.2


def test_wherever_it_is_printed_it_says_that_its_p_values_are_too_hopeful(tmp_path, run, monkeypatch):
    monkeypatch.setattr("linewise.documents.report.gallery", lambda name, sheet, _: Paragraph(sheet.caption))
    monkeypatch.setattr("linewise.inference.diagnostics.sensitivity.REFITTED_RESAMPLES", 10)
    mixed(80).to_csv(path := tmp_path / "data.csv", index=False)
    formula, saved = "y ~ x + z + w", tmp_path / "model.json"
    printed = json.loads(run("select", path, formula, "--resamples", 3, "--save", saved, "--json").out)
    model, plain = lw.select(formula, path).model, lw.fit("y ~ x", path)
    assert (printed["formula"], printed["resamples"], len(printed["terms"])) == (model.formula, 3, 3)
    report = model.report(tmp_path / "report.md")[0].read_text()
    assert "Chosen in resamples" in report and f'{formula}" --select bic' in report
    texts = [report.partition("## Methods")[2].partition("##")[0], lw.compare(plain, model), model.refit(level=0.9)]
    texts += [run("anova", path, formula, "--select", "bic").out, run("predict", saved, "x=1", "z=2").out]
    for own in (model, lw.load(saved)):
        texts += [own, own._repr_html_(), own.to_dict(), own.explain(), own.table(), own.test("x = 1")]
        texts.append(lw.table([plain, own], "latex"))
    for text in texts:
        assert re.search(r"too\s+hopeful", str(text)), text


@pytest.mark.parametrize(
    "options",
    [{"method": "huber"}, {"family": "quasipoisson"}, {"weights": "w", "weight_kind": "sampling"}, {"impute": 5}],
)
def test_a_model_with_no_criterion_is_refused_with_a_way_on(options):
    options = {"select": "aic", **options}
    with pytest.raises(lw.OptionError) as error:
        lw.fit("count ~ x + z", mixed(), **options)
    assert lw.fit("count ~ x + z", mixed(), **{**options, **error.value.ways[0].options}).stats.n == 300


def test_absorbed_effects_are_not_silently_left_out_of_a_search():
    with pytest.raises(lw.OptionError, match="no bars"):
        lw.select("count ~ x + z | firm", mixed(), family="poisson")


@pytest.mark.filterwarnings("ignore::linewise.LimitsWarning")
@pytest.mark.parametrize("formula", ["y ~ x + g", "y ~ x + x:g + factor(firm)"])
def test_rows_with_an_unseen_level_are_null_on_request_and_skipped_in_a_test(formula, tmp_path, run):
    frame = mixed()
    model, new = lw.fit(formula, frame), frame[:6].assign(g=["a", "new", "b", None, "c", "other"])
    with pytest.raises(lw.DataError, match="'new'") as error:
        model.predict(new)
    found, known = model.predict(new, **error.value.ways[0].options), new.iloc[[0, 2, 4]]
    assert found.iloc[[1, 3, 5]].isna().all(axis=None)
    close(found.fit.dropna(), model.predict(known).fit)
    tested = model.validate(test=new, chunk_rows=1)
    assert (tested.n, tested.n_skipped) == (3, 3)
    close(tested.mae, (known.y - found.fit.dropna()).abs().mean())
    model.save(saved := tmp_path / "model.json")
    words = ("predict", saved, "x=1", "g=new", *(["firm=1"] if "firm" in formula else []))
    assert "--unseen null" in run(*words).err
    assert json.loads(run(*words, "--unseen", "null", "--json").out)["predictions"][0]["fit"] is None

"""The public face: what it exports, the keywords that it takes, and its types."""

import inspect
import pickle
import typing

import pytest
from support import close, mixed

import linewise as lw
from linewise.api import keywords
from linewise.cli.app import linewise
from linewise.core.read_options import READ_OPTIONS
from linewise.core.spec import FIT_OPTIONS
from linewise.inference.hypotheses.means import MOST_DIFFERENCES
from linewise.inference.prediction.forecast import SCALES
from linewise.plots.catalogue import KINDS
from linewise.plots.exploration import MOST_COLUMNS

DATA = mixed(60)
MODEL = lw.fit("y ~ x + g", DATA)
OPTIONS = FIT_OPTIONS | READ_OPTIONS


def public_calls():
    results = [
        MODEL,
        MODEL.check(),
        MODEL.check().sensitivity,
        MODEL.explain(),
        MODEL.test("x = 1"),
        MODEL.validate(),
        lw.compare(MODEL, MODEL.refit("y ~ x")),
        lw.explore(DATA),
        lw.fit_by("y ~ x", DATA, "g"),
    ]
    yield from (value for name in lw.__all__ if inspect.isfunction(value := getattr(lw, name)))
    for result in results:
        members = inspect.getmembers(type(result), inspect.isfunction)
        yield from (getattr(result, name) for name, _ in members if not name.startswith("_"))


def keywords_of(function):
    parameters = inspect.signature(function).parameters.values()
    return [p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]


def test_every_call_refuses_an_unknown_keyword_and_names_the_nearest():
    calls = list(public_calls())
    assert len(calls) > 50
    for call in calls:
        with pytest.raises(lw.OptionError, match="no option 'zzz'"):
            call(zzz=1)
        for name in keywords_of(call):
            with pytest.raises(lw.OptionError, match=rf"nearest (is|are) {name}\b"):
                call(**{f"{name}_": 1})


def test_an_unknown_keyword_is_still_a_type_error():
    with pytest.raises(TypeError):
        MODEL.anova(typ=3)


@pytest.mark.parametrize("name", READ_OPTIONS)
@pytest.mark.parametrize("method", ["predict", "validate"])
def test_a_reading_option_needs_something_to_read(method, name):
    with pytest.raises(lw.OptionError, match=f"{name} says how to read .* refit"):
        getattr(MODEL, method)(**{name: "1"})


def test_predictors_may_be_keywords(diabetes):
    model = lw.fit("progression ~ bmi", diabetes)
    # R: predict(lm(progression ~ bmi), data.frame(bmi = 25))
    close(model.predict(bmi=25)["fit"], [-117.773367 + 25 * 10.233128], 1e-7)
    assert model.predict(BMI=[25, 30], level=0.5).equals(model.predict({"bmi": [25, 30]}, level=0.5))
    for typed, meant in (("bmii", "bmi"), ("levle", "level"), ("decimals", "decimal")):
        with pytest.raises(lw.OptionError, match=f"nearest are {meant},"):
            model.predict(**{typed: 0.5})
    with pytest.raises(lw.OptionError, match="Give one of the two"):
        model.predict({"bmi": 20}, bmi=25)


@pytest.mark.parametrize("name", ["level", "scale", "sheet"])
def test_a_predictor_that_is_named_like_an_option_is_not_taken_for_it(name):
    model = lw.fit(f"y ~ {name}", DATA.rename(columns={"x": name}))
    with pytest.raises(lw.OptionError, match="both a column of the model and an option"):
        model.predict(**{name: 0.5})
    assert len(model.predict({name: 0.5})) == 1


@pytest.mark.parametrize(
    ("function", "own", "options"),
    [
        (lw.fit, "formula data", OPTIONS),
        (MODEL.refit, "formula", OPTIONS),
        (lw.fit_by, "formula data by", OPTIONS),
        (lw.explore, "data columns by labels units level", READ_OPTIONS),
        (MODEL.write_predictions, "new path level scale limits unseen", READ_OPTIONS),
        (MODEL.validate, "folds holdout test seed scale", READ_OPTIONS),
    ],
)
def test_signatures_agree_with_the_table_of_options(function, own, options):
    assert set(keywords_of(function)) == {*own.split(), *options}


def test_each_option_is_documented_and_its_choices_are_typed():
    for name, annotation in keywords.FitKeywords.__annotations__.items():
        literals = [part for part in typing.get_args(annotation) if typing.get_origin(part) is typing.Literal]
        assert {word for part in literals for word in typing.get_args(part)} == set(OPTIONS[name].choices)
        assert name in lw.fit.__doc__
    for kind, words in (
        (keywords.PlotKind, KINDS),
        (keywords.ExplorationPlotKind, MOST_COLUMNS),
        (keywords.Scale, SCALES),
        (keywords.Adjustment, MOST_DIFFERENCES),
    ):
        assert set(typing.get_args(kind)) == set(words)


def test_the_command_offers_every_option_and_choice():
    commands = linewise.commands
    for name in commands.keys() - {"glossary", "serve"}:
        flags = {flag: parameter for parameter in commands[name].params for flag in parameter.opts}
        for option, declared in (READ_OPTIONS if name in ("explore", "predict", "agreement") else OPTIONS).items():
            assert all(word in flags["--" + option.replace("_", "-")].help for word in declared.choices[-1:])
            assert "--" + option.replace("_", "-") in flags


def test_results_and_errors_are_of_the_exported_classes():
    assert isinstance(MODEL.check()[0], lw.Finding)
    assert isinstance(lw.fit("y ~ .", DATA[["x", "y"]]).notices[0], lw.Notice)
    with pytest.raises(lw.FormulaError):
        lw.fit("y ~ (", DATA)
    with pytest.raises(lw.DataError) as stop:
        lw.fit("g ~ x", DATA)
    assert isinstance(stop.value.ways[0], lw.Change)


def test_a_model_can_be_pickled_after_anything():
    model = lw.fit("y ~ x + g", DATA)
    model.plot(), model.check(), model.explain(), model.predict(x=1, g="a")
    copy = pickle.loads(pickle.dumps(model))
    assert str(copy) == str(model)
    assert copy.refit(missing=[DATA.x[0]]).stats.n == len(DATA) - 1

"""A kind of model as an outsider knows it, and its fit to one table."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import special

import linewise as lw
from linewise.core.advice import shell_words

N = 150
# What may be said of least squares alone.
LEAST_SQUARES_WORDS = (
    r"R²|ordinary least squares|\bSS(?:E|R|TO)\b(?! does for a line)|Residual standard error|Analysis of variance"
)
LEAST_SQUARES_STATS = ("r_squared", "adj_r_squared", "ss_model", "ss_residual", "ss_total", "mse", "rmse")
CURVE = ("inverse", "recovery", "lack_of_fit")


@dataclass(frozen=True)
class Kind:
    """A kind of model as an outsider knows it: how to ask for it and work it out, its words, and what it refuses."""

    options: dict
    outcome: str
    solve: Callable
    title: str
    subject: str
    refuses: tuple
    measure: str = "mae"
    loss: Callable = lambda y, fitted: np.abs(y - fitted)
    mean: Callable = lambda linear: linear
    foreign: str = LEAST_SQUARES_WORDS
    # The working weight at a fitted value, and whether the tests are z and a new row has limits.
    information: Callable = lambda fitted: None
    normal: bool = False
    limits: bool = True
    # The figures that it has beside those of every kind.
    figures: tuple = ()
    # A subclass of Uses, where the shared checks do not all suit it.
    case: type | None = None


class Case:
    """One kind of model, fitted to a file, beside its independent answer.

    A kind whose formula, data or answers differ overrides these methods, and the checks that do not suit it.
    """

    terms = "x + g"
    new_row = (("x", "2"), ("g", "a"))
    save_flags = ()
    answer_section = "explanation"

    def __init__(self, kind, folder):
        self.kind, self.folder, self.path, self.frame = kind, folder, folder / "data.csv", self.table()
        self.frame.to_csv(self.path, index=False)
        self.x = np.column_stack([np.ones(N), self.frame.x, self.frame.g == "b", self.frame.g == "c"])
        self.y = self.frame[kind.outcome].to_numpy()
        self.formula = self.formula_of(self.terms)
        self.model = self.fit(self.path)
        self.errors, self.p_values = (self.model.coefficients[name].to_numpy() for name in ("std_error", "p_value"))

    def table(self):
        rng = np.random.default_rng(5)
        x, group = rng.uniform(1, 5, N), np.arange(N) % 3
        linear = 0.6 * x + 0.5 * (group == 1)
        return pd.DataFrame({"x": x, "g": np.array(list("abc"))[group], "dose": np.ceil(x)}).assign(
            y=10 + 3 * linear + rng.standard_t(8, N),
            yes=rng.binomial(1, special.expit(linear - 2)),
            count=rng.poisson(np.exp(linear / 2)),
            counts=rng.poisson(np.exp(linear) * rng.gamma(2, 1 / 2, N)),
        )

    def formula_of(self, terms):
        return f"{self.kind.outcome} ~ {terms}"

    def solve(self, x, rows=slice(None)):
        """The independent estimates for the model columns ``x``, from some of the rows."""
        return self.kind.solve(x[rows], self.y[rows])

    def fit(self, data, terms=None, **options):
        return lw.fit(self.formula_of(terms or self.terms), data, **self.kind.options, **options)

    @cached_property
    def estimates(self):
        return self.solve(self.x)

    @cached_property
    def fitted(self):
        return self.kind.mean(self.x @ self.estimates)

    @cached_property
    def curve(self):
        return self.fit(self.path, "dose")

    @cached_property
    def line(self):
        return self.solve(sm.add_constant(self.frame.dose.to_numpy()))

    @property
    def flags(self):
        return shell_words(self.kind.options)

    def says(self, text, *phrases):
        """The text has these phrases, and no word of another kind of model."""
        text = " ".join(str(text).split())
        for phrase in phrases:
            assert phrase.lower() in text.lower()
        assert not re.findall(f"(?:{self.kind.foreign}).{{0,60}}", text)

    def shows_the_slope(self, text):
        shows(text, self.estimates[1], np.exp(self.estimates[1]))

    def shows_the_prediction(self, text):
        """That for x = 2 and g = a."""
        self.says(text)
        shows(text, self.kind.mean(self.estimates[:2] @ [1, 2]))


def shows(text, *values):
    """Some number in the text is one of the values, to the two or more decimals shown."""
    shown = re.findall(r"\d+\.\d{2,}", str(text))
    assert any(f"{value:.{len(number.partition('.')[2])}f}" == number for number in shown for value in values)


def refused(attempt):
    """One error of our own, in sentences: what is lacking, and then what to do."""
    with pytest.raises(lw.LinewiseError) as error:
        attempt()
    assert re.fullmatch(r"[A-Z].+\. [A-Z].+\.", str(error.value))

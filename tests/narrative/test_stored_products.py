"""A square or a product that the table holds as a column of its own."""

import re

import numpy as np
import pytest
from built import words
from support import close

import linewise as lw

RNG = np.random.default_rng(0)
AGE, FEMALE = RNG.integers(18, 65, 300), RNG.integers(2, size=300)
DATA = {"age": AGE, "female": FEMALE, "y": AGE / 9 + RNG.normal(size=300)}


@pytest.mark.parametrize(
    ("column", "told", "term"),
    [
        (AGE**2, "the square of age", "I(age^2)"),
        ((AGE**2 / 100).astype(np.float32), "the square of age", "I(age^2)"),
        (AGE**3, "the cube of age", "I(age^3)"),
        (AGE * FEMALE, "age × female", "age:female"),
    ],
)
def test_it_is_named_with_the_formula_of_the_same_fit(column, told, term):
    model = lw.fit("y ~ age + female + z", DATA | {"z": column})
    formula = re.search(rf'z is in proportion to {told}\..*?formula="(.*?)"', words(model.explain()))[1]
    assert formula == f"y ~ age + female + {term}"
    close(model.refit(formula=formula).fitted, model.fitted, 1e-5)


@pytest.mark.parametrize(
    "column",
    [
        AGE**2 + RNG.normal(size=300),
        FEMALE * RNG.normal(size=300),
        FEMALE * RNG.integers(2, size=300),
        1.7e9 + AGE + RNG.normal(size=300),
    ],
)
def test_a_column_with_information_of_its_own_is_not(column):
    data = DATA | {"z": column, "start": 1.7e9 + AGE + RNG.normal(size=300)}
    assert "in proportion to" not in words(lw.fit("y ~ age + female + start + z", data).explain())

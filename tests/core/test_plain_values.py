"""Option values, paths and numbers at the edges of what the core takes."""

import numpy as np
from support import mixed

import linewise as lw
from linewise.core.numbers import percent


def test_numpy_scalars_are_taken_as_the_values_that_they_hold():
    model = lw.fit("y ~ x", mixed(50), difference=np.True_, order=np.True_, exclude=np.array(50))
    assert model.stats.n == 48


def test_an_output_name_may_start_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lw.fit("y ~ x", mixed()).save("~model.json")
    assert (tmp_path / "~model.json").is_file()


def test_a_share_that_rounds_to_zero_has_no_sign():
    assert percent(-1e-5) == "0.0%"


def test_a_numpy_string_is_an_option_like_any_other():
    plain = lw.fit("count ~ x", mixed(50), family="quasipoisson", weights="w")
    assert lw.fit("count ~ x", mixed(50), family=np.str_("quasipoisson"), weights=np.array("w")).stats == plain.stats

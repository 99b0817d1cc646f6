"""What a line between two methods cautions against is a finding of its checks too."""

import numpy as np
from laboratory.test_two_methods import pairs

import linewise as lw


def test_a_row_that_pulls_demings_line_is_a_problem_that_is_said_once():
    table = pairs(60)
    table["y"][far := table["x"].argmax()] -= 80
    model = lw.fit("y ~ x", table, method="deming", exclude=[2])
    (problem,) = model.check().problems
    assert (problem.name, problem.remedy.options) == ("outliers", {"exclude": sorted([2, far + 1])})
    assert " ".join(str(model.explain()).split()).count("far from the line") == 1
    assert not model.refit(problem.remedy).check().problems


def test_other_cautions_are_findings():
    spread = lw.fit("y ~ x", pairs(200, share=0.05, size=0), method="deming").check()["equal_variance"]
    assert (spread.verdict, spread.answers[0].options) == ("minor", {"weights": "1/x^2"})
    assert lw.fit("y ~ x", pairs(20, size=60), method="deming").check()["correlation"].verdict == "problem"
    table = pairs(100)
    table["y"] += 12 * np.cos(table["x"] / 16)
    assert lw.fit("y ~ x", table, method="passing_bablok").check()["linearity"].verdict != "ok"

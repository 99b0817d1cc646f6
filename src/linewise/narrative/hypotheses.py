"""Moved. This name goes once nothing imports it."""

from linewise.narrative.phrases.statistics import joint_clause, ratio_test_name, variance_clause, whole_model_test
from linewise.narrative.textbook.hypothesis_tests import MOST_TESTS, beta, coefficient_tests, whole_model_tests

__all__ = [
    "MOST_TESTS",
    "beta",
    "coefficient_tests",
    "joint_clause",
    "ratio_test_name",
    "variance_clause",
    "whole_model_test",
    "whole_model_tests",
]

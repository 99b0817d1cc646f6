"""Covariances, tests, ANOVA, comparison, prediction, influence and resampling, as tables."""

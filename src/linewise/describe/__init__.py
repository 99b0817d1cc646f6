"""Summaries, smoothers and the data that figures are drawn from."""

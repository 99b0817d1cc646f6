"""Generalized linear models: yes/no outcomes and counts, by maximum likelihood."""

"""Mergeable cross-products, their factorisation and rank. Everything here sees arrays only."""

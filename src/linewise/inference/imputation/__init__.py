"""Fits that are pooled over imputed tables."""

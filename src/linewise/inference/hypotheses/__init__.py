"""Tests: of terms, of constraints, of means and of nested models."""

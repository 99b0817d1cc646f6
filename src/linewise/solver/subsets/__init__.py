"""The search for the best subset of a model's terms, on arrays."""

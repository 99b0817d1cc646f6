"""The lasso and ridge on arrays: their coefficients along a falling sequence of penalties."""

"""The fitted rows, and the passes over them: their filter and order, cross-products, and sums by group."""

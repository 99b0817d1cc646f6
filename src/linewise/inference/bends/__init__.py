"""A line with a bend whose place is estimated."""

"""The names, numbers and clauses that sentences, tables and figures share."""

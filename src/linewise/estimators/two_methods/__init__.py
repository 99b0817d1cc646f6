"""Lines through two measurements of the same samples, which both have error."""

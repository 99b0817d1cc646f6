"""Whether a fit can be trusted: evidence, verdicts and remedies, as data."""

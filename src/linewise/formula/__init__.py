"""Formula text to terms. Nothing here knows any data, and nothing is ever executed."""

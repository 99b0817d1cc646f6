"""The verdicts in words that claim no more than a check can show."""

VERDICTS = {"ok": "nothing found", "minor": "minor fault", "problem": "problem", "unknown": "cannot tell"}

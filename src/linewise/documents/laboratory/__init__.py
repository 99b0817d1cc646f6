"""The short documents of a laboratory."""

"""The wording of the checks: evidence goes in, and findings come out."""

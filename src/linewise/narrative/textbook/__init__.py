"""The analysis worked through as a textbook does it, and the glossary."""

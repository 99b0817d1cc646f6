"""The checks of a mixed model, on the level of its rows and on that of its groups."""

"""The figures that only one kind of model has, behind ``plots.catalogue``."""

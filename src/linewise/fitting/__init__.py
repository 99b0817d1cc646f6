"""Run the passes over the data: least squares, reweighted, and by group."""

"""Tables for a paper: the estimates of one model or several, and the description of the sample."""

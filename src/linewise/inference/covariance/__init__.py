"""The covariance of the estimates, one file per kind of standard error."""

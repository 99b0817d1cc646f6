"""The numbers behind the sentences on each predictor."""

"""Multiple imputation by chained equations that are compatible with the model."""

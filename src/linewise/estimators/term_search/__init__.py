"""The choice of a model's terms by AIC or BIC."""

"""What a selection or a tuning makes of pure noise, by the model's own figures and by validation."""

import argparse

import numpy as np

import linewise as lw

WAYS = {"AIC": {"select": "aic"}, "BIC": {"select": "bic"}, "Lasso": {"method": "lasso"}, "Ridge": {"method": "ridge"}}


def measured(data, options):
    model = lw.fit("y ~ .", data, **options)
    validation = model.validate()
    if "method" in options:
        return validation.in_sample.r_squared, np.nan, np.nan, validation.r_squared
    significant = (model.coefficients["p_value"][1:] < 0.05).any()
    return model.stats.r_squared, significant, lw.fit(model.formula, data).validate().r_squared, validation.r_squared


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("rows", 100), ("columns", 40), ("samples", 200), ("seed", 1)):
        parser.add_argument(f"--{name}", type=int, default=default)
    given = parser.parse_args()
    rng, names = np.random.default_rng(given.seed), ["y", *(f"x{at}" for at in range(given.columns))]
    tables = [dict(zip(names, rng.normal(size=(len(names), given.rows)), strict=True)) for _ in range(given.samples)]
    print("| Way | R² in sample | Some p below 0.05 | R², validating the chosen formula | R² from `validate` |")
    print("|---|--:|--:|--:|--:|")
    for way, options in WAYS.items():
        own, significant, naive, honest = np.mean([measured(data, options) for data in tables], axis=0)
        row = f"| {way} | {own:.2f} | {significant:.0%} | {naive:.2f} | {honest:.2f} |"
        print(row.replace("nan%", "").replace("nan", ""), flush=True)


if __name__ == "__main__":
    main()

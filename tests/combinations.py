"""Seeded combinations of table, formula and options, and the rules that every outcome must obey.

No rule needs to know the right answer. Each asks the same question in two ways, or reads what was said.
"""

import contextlib
import io
import pickle
import random
import re
import traceback
import warnings
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl

import linewise as lw
from linewise.cli.app import main
from linewise.core.advice import shell_words

# Each kind's outcome, what follows its terms, and its options.
KINDS = {
    "ols": ("y", "", {}),
    "logit": ("yes", "", {"family": "binomial"}),
    "poisson": ("count", "", {"family": "poisson"}),
    "negative_binomial": ("count", "", {"family": "negative_binomial"}),
    "firth": ("yes", "", {"family": "binomial", "method": "firth"}),
    "huber": ("y", "", {"method": "huber"}),
    "quantile": ("y", "", {"method": "quantile"}),
    "intercepts": ("y", " + (1 | unit)", {}),
    "slopes": ("y", " + (1 + x | unit)", {}),
    "crossed": ("y", " + (1 | unit) + (1 | year)", {}),
    "nested": ("y", " + (1 | region/unit)", {}),
    "absorbed": ("y", " | unit", {}),
    "two_way": ("y", " | unit + year", {}),
    "combined": ("y", " | unit + region^year", {}),
    "absorbed_counts": ("count", " | unit + year", {"family": "poisson"}),
    "instruments": ("y", " | d ~ q", {}),
    "absorbed_instruments": ("y", " | unit | d ~ q + r", {}),
    "imputed": ("y", "", {"impute": 3}),
    "imputed_logit": ("yes", "", {"impute": 3, "family": "binomial"}),
    "lasso": ("y", "", {"method": "lasso"}),
    "ridge": ("y", "", {"method": "ridge", "penalty": 0.1}),
    "logistic_lasso": ("yes", "", {"method": "lasso", "family": "binomial", "penalty": 0.02}),
    "selected": ("y", " + r", {"select": "aic"}),
    "deming": ("y", "", {"method": "deming"}),
    "passing_bablok": ("y", "", {"method": "passing_bablok"}),
    "bent": ("y", " + bend(x)", {}),
}
TERMS = ["x", "x + g", "x + g", "x + z + g", "x * g", "x + poly(z, 2)", "x + g + offset(z)", "0 + x + g", "1"]
TERMS += ["x + log(z) + g", "x + lag(z)", "x + scale(z)", "x + level", "x + I(2 * x) + g", "x + day", "log(x)"]
OPTIONS = [
    {},
    {"weights": "w"},
    {"weights": "times", "weight_kind": "frequency"},
    {"weights": "w", "weight_kind": "sampling"},
    {"weights": "1/x"},
    {"se": "hc1"},
    {"se": "hc3"},
    {"cluster": "unit"},
    {"cluster": "region", "se": "cr1"},
    {"cluster": ["unit", "year"]},
    {"cluster": "unit", "order": "year"},
    {"cluster": "unit", "order": "year", "se": "hac"},
    {"cluster": "unit", "order": "year", "difference": True},
    {"order": "day", "se": "hac"},
    {"order": "day"},
    {"level": 0.8},
    {"where": "z > 1.3"},
    {"exclude": [2, 5]},
    {"impute": 3},
    {"labels": {"x": "Dose <b>", "unit": "Site"}, "units": {"x": "mg"}},
]
# These mostly meet a kind that must refuse them.
RARE_OPTIONS = [{"reml": False}, {"select": "bic"}, {"penalty": 0.3}, {"variance_ratio": 2}, {"quantile": 0.3}]
RARE_OPTIONS += [{"link": "probit"}, {"family": "quasipoisson"}, {"method": "huber"}, {"method": "ridge"}, {"event": 0}]
# These need not change the coefficients' table.
QUIET_OPTIONS = {"order", "labels", "units", "impute", "select", "weight_kind", "reml"}
TABLES = {
    "plain": lambda t: t,
    "gaps": lambda t: t.assign(x=t.x.mask(t.index % 9 == 1), g=t.g.mask(t.index % 17 == 3)),
    "gaps_in_all": lambda t: t.assign(**{c: t[c].mask(t.index % 47 == at) for at, c in enumerate(t)}),
    "few_rows": lambda t: t[:7],
    "one_group": lambda t: t.assign(unit=t.unit[0], region=t.region[0]),
    "two_groups": lambda t: t[t.unit.isin(t.unit.unique()[:2])],
    "singletons": lambda t: t.assign(unit=t.unit.mask(t.index < 6, t.unit + t.index.astype(str))),
    "lone_level": lambda t: t.assign(g=t.g.mask(t.index == 4, "d"), year=t.year.mask(t.index < 2, 2009)),
    "constant": lambda t: t.assign(z=2.0, q=1.0),
    "exact": lambda t: t.assign(y=1 + 2 * t.x),
    "zero_weights": lambda t: t.assign(
        **{c: t[c].mask((t.unit == t.unit[0]) | (t.index == 9), 0) for c in ("w", "times")}
    ),
    "dated": lambda t: t.assign(year=pd.to_datetime(t.year.astype(str))),
    "numbered": lambda t: t.assign(unit=pd.factorize(t.unit)[0] + 10**17),
    "offsets": lambda t: t.assign(x=t.x + 1e6, y=t.y + 1e8),
    "tiny": lambda t: t.assign(x=t.x * 1e-9, y=t.y * 1e-12),
}
ODD_NAMES = {"x": "dose (mg)", "y": "<i>y</i>", "unit": "a|b", "g": "the ~g", "d": "d $1", "q": "q_{1}", "year": "a^b"}
LABELS = {
    "long": lambda n: n.map("Hôpital général, salle {:03.0f}".format, "ignore"),
    "padded": lambda n: n.map("{:05.0f}".format, "ignore"),
    "marked": lambda n: n.map('<b>{:02.0f}:"a|b"'.format, "ignore"),
    "fractional": lambda n: n / 10 - 0.5,
    "huge": lambda n: n.astype("Int64") + 2**60,
    "dated": lambda n: pd.Timestamp("2020-01-01") + pd.to_timedelta(n, "h"),
    "categorical": lambda n: pd.Categorical(n.map("u{:02.0f}".format, "ignore"), [f"u{at:02}" for at in range(40)]),
}
SECRET = "Quux"
BROKEN = re.compile(
    r"(?<![=\w])(None|nan|NaN)\b(?! (of|is|was|has)| *$| {2})"
    r"|\b(the the|a a|of of)\b|\w ,|\w\.\.(?!\.)|\(\)\.| \.$|np\.\w+\(",
    re.M,
)


def panel(seed):
    """Twelve units over eight years, with gaps in the panel and a column for every kind of model."""
    rng = np.random.default_rng(seed)
    rows = rng.permutation(96)[:88]
    unit, year, n = rows // 8, rows % 8, len(rows)
    x, z, q, r, shared = rng.uniform(1, 9, n), rng.uniform(1, 3, n), *rng.normal(size=(3, n))
    g, d = rng.choice(list("abc"), n), q + 0.5 * r + shared
    effects = rng.normal(size=12)[unit] + 0.7 * rng.normal(size=8)[year] + 0.2 * rng.normal(size=12)[unit] * (x - 5)
    y = 10 + x + 0.6 * np.maximum(x - 5, 0) - z + (g == "b") + 0.5 * d + effects + 0.5 * shared + rng.normal(size=n)
    numbers = {"y": y, "x": x, "z": z, "d": d, "q": q, "r": r, "w": rng.uniform(0.5, 3, n), "level": np.sin(unit)}
    return (
        pd.DataFrame(numbers)
        .round(6)
        .assign(
            yes=(rng.random(n) < 1 / (1 + np.exp(1.5 - 0.3 * x))).astype(int),
            count=rng.poisson(np.exp(0.2 * x + 0.3 * effects)),
            times=rng.integers(1, 4, n),
            g=g,
            unit=[f"{SECRET}{chr(97 + at)}" for at in unit],
            region=[f"{SECRET}land{chr(97 + at % 5)}" for at in unit],
            year=2001 + year,
            day=pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.permutation(n), "D"),
        )
    )


def numbers(answer):
    """An answer's numbers, in an order that depends on neither the rows' order nor the table's library."""
    if isinstance(answer, lw.Model):
        stats = [getattr(answer.stats, name) for name in ("n", "df_residual", "r_squared", "aic")]
        return np.concatenate([numbers(answer.coefficients), np.array(stats, dtype=float)])
    if hasattr(answer, "columns"):
        columns = [list(answer[name]) for name in answer.columns if name not in ("row", "set")]
        kept = [c for c in columns if all(isinstance(v, int | float | None) or v is pd.NA for v in c)]
        return np.array([np.nan if v is pd.NA else v for column in kept for v in column], dtype=float)
    return np.array(answer, dtype=float).ravel()


def alike(first, second, tolerance=1e-4):
    first, second = numbers(first), numbers(second)
    if first.shape != second.shape:
        return False
    return np.allclose(first, second, tolerance, tolerance * 1e-4, equal_nan=True)


@dataclass
class Trial:
    """One combination. Each ``rule_`` method adds what it finds to ``faults``."""

    kind: str
    table: str
    formula: str
    options: dict
    seed: int
    folder: Path
    faults: list
    refusals: dict

    @classmethod
    def drawn(cls, seed, folder, kinds=tuple(KINDS)):
        rng, kind = random.Random(seed), kinds[seed % len(kinds)]
        outcome, tail, own = KINDS[kind]
        is_line = kind in ("deming", "passing_bablok") and rng.random() < 0.85
        # Successive seeds take each kind through each set of options.
        options = OPTIONS[(seed // len(kinds) + seed % len(kinds)) % len(OPTIONS)]
        options = (rng.choice(OPTIONS + RARE_OPTIONS) if rng.random() < 0.3 else {}) | options | own
        table = rng.choice(list(TABLES)) if rng.random() < 0.5 else "plain"
        if "impute" in options and table == "plain":
            table = "gaps"
        if outcome == "y" and rng.random() < 0.12:
            outcome = "log(y)"
        formula = f"{outcome} ~ {'x' if is_line else rng.choice(TERMS)}{tail}"
        return cls(kind, table, formula, options, seed, folder, [], {})

    def __str__(self):
        return f"seed {self.seed}: {self.formula!r} {self.options} on {self.table}"

    @cached_property
    def frame(self):
        return TABLES[self.table](panel(self.seed)).reset_index(drop=True)

    @cached_property
    def path(self):
        self.frame.to_csv(self.folder / "table.csv", index=False)
        return self.folder / "table.csv"

    @cached_property
    def model(self):
        return self.fit("fit", self.frame)

    @property
    def is_random(self):
        """Whether the answer rests on draws, which follow the rows' places."""
        is_tuned = self.options.get("method") in ("lasso", "ridge") and "penalty" not in self.options
        is_resampled = self.options.get("method") == "quantile" and "cluster" in self.options
        return is_tuned or is_resampled or "impute" in self.options

    def fault(self, what, detail=""):
        self.faults.append((what, f"{detail} [{self}]"))

    def attempt(self, what, action):
        """The answer, or the refusal. Anything else is a fault, and so is a broken sentence."""
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                warnings.simplefilter("error", RuntimeWarning)
                answer = action()
                if hasattr(answer, "document") or isinstance(answer, str):
                    self.read(what, str(answer))
                return answer
        except lw.LinewiseError as error:
            self.refusals.setdefault(error.message, f"{what} [{self}]")
            self.read(what, error.message)
            if not error.message.endswith((".", "?")):
                self.fault("no full stop", error.message)
            return error
        except Exception as error:
            ours = [step for step in traceback.extract_tb(error.__traceback__) if "linewise" in step.filename]
            place = f"{Path(ours[-1].filename).name}:{ours[-1].lineno}" if ours else what
            self.fault(f"crash at {place}", f"{what}: {error!r}")
            return lw.LinewiseError("A crash.")

    def read(self, what, text):
        if found := BROKEN.search(text):
            self.fault(f"broken text in {what}", text[max(0, found.start() - 70) : found.end() + 40])

    def fit(self, what, data, formula=None, **options):
        return self.attempt(what, lambda: lw.fit(formula or self.formula, data, **{**self.options, **options}))

    def agree(self, what, first, second, tolerance=1e-4):
        refused = [answer for answer in (first, second) if isinstance(answer, lw.LinewiseError)]
        if len(refused) == 1:
            self.fault(f"{what}: only one is refused", refused[0].message)
        elif not refused and self.table != "exact" and not alike(first, second, tolerance):
            a, b = numbers(first), numbers(second)
            differ = ~np.isclose(a, b, tolerance, 0, equal_nan=True) if a.shape == b.shape else slice(None)
            self.fault(f"{what} differs", f"{a[differ][:4]} against {b[differ][:4]}")

    def take(self, what, ways):
        """A way on leads to a fit or to another question, and keeps the groups unless it is about them."""
        for way in ways:
            options = {**self.options, **way.options}
            formula = options.pop("formula", self.formula)
            taken = self.attempt(f"way of {what}", lambda f=formula, o=options: lw.fit(f, self.frame, **o))
            if isinstance(taken, lw.LinewiseError) and (what != "fit" or taken.message == self.model.message):
                self.fault(f"way of {what} fails", f"{way.sentence()} -> {taken.message}")
            lost = [part for part in ("|", "~ q", "offset(") if part in self.formula and part not in formula]
            if lost and not re.search(
                "group|effect|instrument|offset|indicator|cluster|ordinary|without|simpler|no variances|within",
                way.purpose,
            ):
                self.fault(f"way of {what} loses {lost}", way.sentence())

    def rule_forms(self):
        rng = random.Random(self.seed)
        data = rng.choice([self.path, self.path, pl.from_pandas(self.frame), pl.from_pandas(self.frame).lazy()])
        other = self.fit("chunks", data, chunk_rows=rng.choice([7, 23, 87]))
        self.agree("chunks", self.model, other)
        self.rows_alike("chunks", other)

    def rows_alike(self, what, other):
        """What passes over the rows again is the same too."""
        if isinstance(self.model, lw.Model) and isinstance(other, lw.Model):
            asked = {
                "predict": lambda m: m.predict(),
                "influence": lambda m: m.influence(),
                "validate": lambda m: [v for v in vars(m.validate(2)).values() if isinstance(v, float)],
                "group_effects": lambda m: np.sort(m.group_effects["estimate"]),
            }
            for name, ask in asked.items():
                self.agree(f"{what}: {name}", *(self.attempt(name, partial(ask, m)) for m in (self.model, other)))

    def rule_labels(self):
        """The groups have other names, in the same order, or another type."""
        if self.is_random:
            return
        units = sorted(self.frame.unit.dropna().unique())
        name, relabel = random.Random(self.seed).choice(list(LABELS.items()))
        frame = self.frame.assign(unit=relabel(self.frame.unit.map({unit: at for at, unit in enumerate(units)})))
        other = self.fit(name, frame)
        self.agree(f"{name} labels", self.model, other)
        self.rows_alike(f"{name} labels", other)
        saved, new = self.folder / "labelled.json", self.folder / "new.csv"
        if isinstance(other, lw.Model) and not self.attempt("save", lambda: other.save(saved, group_effects=True)):
            frame[:9].to_csv(new, index=False)
            self.agree(
                f"{name} labels, saved",
                self.attempt("predict", lambda: self.model.predict(self.frame[:9], unseen="null")["fit"]),
                self.attempt("predict", lambda: lw.load(saved).predict(new, unseen="null")["fit"]),
            )

    def rule_dask(self):
        self.agree("Dask", self.model, self.fit("Dask", dd.from_pandas(self.frame, npartitions=2)))

    def rule_row_order(self):
        if not self.is_random and "exclude" not in self.options:
            self.agree("row order", self.model, self.fit("reversed", self.frame[::-1].reset_index(drop=True)))

    def rule_names(self):
        if self.options.get("weights") == "1/x":
            return

        def renamed(text, mark=""):
            return re.sub(r"\w+", lambda m: mark + ODD_NAMES[m[0]] + mark if m[0] in ODD_NAMES else m[0], text)

        options = {
            name: renamed(v) for name, v in self.options.items() if name in ("cluster", "order") and isinstance(v, str)
        }
        options |= {"labels": None, "units": None}
        if isinstance(self.options.get("cluster"), list):
            options["cluster"] = [renamed(name) for name in self.options["cluster"]]
        frame = self.frame.rename(columns=ODD_NAMES)
        model = self.fit("odd names", frame, renamed(self.formula, "`"), **options)
        if "impute" not in self.options:
            self.agree("odd names", self.model, model)
        ways = model.ways if isinstance(model, lw.LinewiseError) else ()
        if isinstance(model, lw.Model):
            self.attempt(
                "odd names, saved", lambda: model.save(self.folder / "odd.json") or lw.load(self.folder / "odd.json")
            )
            ways = [way for notice in model.notices for way in notice.ways]
        for way in ways:
            changed = {**options, **way.options}
            taken = self.fit("odd names", frame, changed.pop("formula", renamed(self.formula, "`")), **changed)
            if isinstance(taken, lw.FormulaError):
                self.fault("a way misquotes a name", f"{way.sentence()} -> {taken.message}")

    def rule_rows_left_out(self):
        """Rows that an option leaves out, or that a weight repeats, are as if the table had been made so."""
        frame, options = self.frame, self.options
        if self.is_random or "lag(" in self.formula or "difference" in options or options.get("se") == "hac":
            return
        if "exclude" in options:
            self.agree("exclude", self.model, self.fit("exclude", frame.drop([1, 4]), exclude=None))
        elif "where" in options:
            self.agree("where", self.model, self.fit("where", frame[frame.z > 1.3], where=None))
        elif options.get("weight_kind") == "frequency" and isinstance(self.model, lw.Model):
            repeated = frame.loc[frame.index.repeat(frame.times.fillna(0).astype(int))]
            self.answer_alike("frequencies", self.model, self.fit("repeated", repeated, weights=None, weight_kind=None))
        elif options.get("weights") == "w":
            self.agree("zero weights", self.model, self.fit("weighted", frame[frame.w > 0]))

    def rule_ways(self):
        if isinstance(self.model, lw.LinewiseError):
            self.take("fit", self.model.ways)
        else:
            self.take("a notice", [way for notice in self.model.notices for way in notice.ways])

    def rule_no_option_is_ignored(self):
        if isinstance(self.model, lw.LinewiseError) or self.table not in ("plain", "gaps"):
            return
        # With a given penalty, clusters shape only the folds of a validation.
        quiet = QUIET_OPTIONS | ({"cluster"} if "penalty" in self.options else set())
        # Counts under fractional weights have robust errors unasked.
        quiet |= {"se"} if {"weights", "family"} <= self.options.keys() and self.options.get("se") == "hc1" else set()
        # A shrunken fit's table has no intervals.
        quiet |= {"level"} if self.options.get("method") in ("lasso", "ridge") else set()
        if not self.model.coefficients["estimate"].notna().any():
            return
        for name in sorted(self.options.keys() - quiet - KINDS[self.kind][2].keys()):
            without = self.fit(f"without {name}", self.frame, **{name: None})
            if isinstance(without, lw.Model) and alike(self.model, without, 1e-10):
                self.fault(f"{name} is ignored")
        if "offset(" in self.formula:
            without = self.fit("without offset", self.frame, self.formula.replace(" + offset(z)", ""))
            if isinstance(without, lw.Model) and alike(self.model, without, 1e-10):
                self.fault("the offset is ignored")

    def rule_fit_by(self):
        halves = self.frame.assign(half=np.where(self.frame.index % 2, "odd", "even"))
        grouped = self.attempt("fit_by", lambda: lw.fit_by(self.formula, halves, "half", **self.options))
        if isinstance(grouped, lw.LinewiseError) or self.is_random or "where" in self.options:
            return
        if "lag(" in self.formula:
            # A lag looks past where, and not past by.
            return
        alone = self.fit("one half", halves, where={"half": "odd"})
        if isinstance(alone, lw.Model):
            table = grouped.coefficients
            columns = ["estimate", "std_error", "p_value", "ci_low"]
            half = table[table.half == "odd"].set_index("term").reindex(alone.coefficients.term)
            self.agree("fit_by", alone.coefficients[columns], half[columns])

    def rule_command(self):
        words = ["fit", str(self.path), self.formula, *shell_words(self.options)]
        printed = io.StringIO()

        def run():
            with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
                try:
                    main(words)
                except SystemExit as end:
                    return end.code

        if self.attempt("command", run) != (0 if isinstance(self.model, lw.Model) else 2):
            self.fault("the command differs", printed.getvalue()[:200])

    def questions(self):
        """What a saved model can answer too."""
        new = pl.from_pandas(self.frame.dropna()[:5])
        return {
            "coefficients": lambda m: m.coefficients,
            "anova": lambda m: m.anova(2),
            "anova 1": lambda m: m.anova(1),
            "anova model": lambda m: m.anova("model"),
            "test": lambda m: m.test("x = 1").p_value,
            "means": lambda m: m.means("g"),
            "pairwise": lambda m: m.pairwise("g", adjust="holm"),
            "slopes": lambda m: m.slopes("x"),
            "ratios": lambda m: m.ratios(),
            "standardized": lambda m: m.standardized(),
            "partial_correlations": lambda m: m.partial_correlations(),
            "vif": lambda m: m.vif(),
            "variances": lambda m: m.variances,
            "bends": lambda m: m.bends,
            "first_stage": lambda m: m.first_stage.f,
            "imputation": lambda m: m.imputation.table,
            "inverse": lambda m: m.inverse(14)[["x"]],
            "predict": lambda m: m.predict(new)[["fit"]],
        }

    def answer_alike(self, what, first, second, skipped=()):
        """Two models give the same answer to each question that neither refuses."""
        for name, ask in self.questions().items():
            if name not in skipped and isinstance(first, lw.Model) and isinstance(second, lw.Model):
                self.same(f"{what}: {name}", partial(ask, first), partial(ask, second))

    def same(self, what, first, second):
        answers = [self.attempt(what, first), self.attempt(what, second)]
        if not any(isinstance(answer, lw.LinewiseError) for answer in answers):
            self.agree(what, *answers)

    def rule_twin(self):
        """A kind has an ordinary fit as a special case, under every other option too."""
        model, (head, _, tail) = self.model, self.formula.partition(" | ")
        if isinstance(model, lw.LinewiseError) or "impute" in self.options or self.table in ("few_rows", "exact"):
            if isinstance(model, lw.Model) and "impute" in self.options and "gaps" in self.table:
                whole = self.frame.dropna()
                self.answer_alike("no gaps", self.fit("whole", whole), self.fit("whole", whole, impute=None))
        elif "instruments" in self.kind:
            own = self.fit("own instrument", self.frame.assign(q=self.frame.d, r=self.frame.d + 1e-9 * self.frame.r))
            plain = head.replace("~ 0 +", "~ 0 + d +") if "~ 0" in head else head.replace("~", "~ d +")
            twin = self.fit("plain", self.frame, plain + (" | unit" if "unit" in tail else ""))
            if "gaps" not in self.table:
                self.answer_alike("own instrument", own, twin, ["anova", "anova 1", "anova model"])
        elif "|" in self.formula and "(1" not in self.formula and "singleton" not in str(model.notices):
            groups = re.sub(r"(\w+)", r"factor(\1)", tail).replace("^", ":")
            twin = self.fit("indicators", self.frame, head.replace("~ 0 +", "~").replace("~", f"~ {groups} +"))
            counted = ["estimate"] if "cluster" in self.options else ["estimate", "std_error", "p_value"]
            if isinstance(twin, lw.Model):
                table = twin.coefficients.set_index("term").reindex(model.coefficients.term)
                self.agree("indicators", model.coefficients[counted], table[counted])
            # Absorbed effects leave out a group of zero counts, to which an indicator gives means of zero.
            if isinstance(twin, lw.Model) and twin.stats.n == model.stats.n:
                self.same("indicators: fitted", lambda: model.fitted, lambda: twin.fitted)
                self.same("indicators: influence", model.influence, twin.influence)
        elif self.options.get("method") in ("lasso", "ridge") and "I(2" not in self.formula:
            slight, twin = (
                self.fit("slight", self.frame, penalty=1e-9),
                self.fit("plain", self.frame, method=None, penalty=None),
            )
            if isinstance(slight, lw.Model) and isinstance(twin, lw.Model) and self.table != "tiny":
                self.agree("a slight penalty", slight.fitted, twin.fitted)
        elif "select" in self.options and "gaps" not in self.table and "lag(" not in self.formula:
            # The chosen model keeps to the rows that have all the candidates, and a lag has a gap in the first.
            self.answer_alike("the chosen terms", model, self.fit("chosen", self.frame, model.formula, select=None))
        elif self.kind == "bent" and self.table not in ("tiny", "offsets"):
            known = self.formula.replace("bend(x)", f"pmax(x - {model.bends['estimate'][0]:.12f}, 0)")
            if isinstance(twin := self.fit("known place", self.frame, known), lw.Model):
                self.agree("a known place", model.fitted, twin.fitted)

    def rule_saved(self):
        if isinstance(self.model, lw.LinewiseError):
            return
        path = self.folder / "model.json"
        saved = self.attempt("save", lambda: self.model.save(path))
        if saved is None and (found := re.search(f".{{,60}}({SECRET}|{self.folder.name}).{{,30}}", path.read_text())):
            self.fault("a saved model holds a label or a path", found[0])
        if isinstance(bare := self.attempt("load", lambda: lw.load(path)), lw.Model):
            for name, ask in {**self.questions(), "group_effects": lambda m: m.group_effects}.items():
                self.attempt(f"{name} with no effects", partial(ask, bare))
        has_effects = not self.attempt("save", lambda: self.model.save(path, group_effects=True))
        # The manual says that these differ: with no effects every group is a new one, and CR2's degrees are cut short.
        skipped = ["predict"] if "(1" in self.formula and not has_effects else []
        has_lone_rows = self.table in ("few_rows", "singletons", "lone_level", "two_groups") or self.options.get(
            "difference"
        )
        if self.options.get("cluster") and (" | unit" in self.formula or has_lone_rows):
            skipped += ["anova", "anova 1", "pairwise", "means", "slopes"]
        # So do Firth's profile limits, which need the rows.
        skipped += (
            ["test", "anova", "anova 1", "pairwise", "means", "slopes"] if self.options.get("method") == "firth" else []
        )
        loaded = self.attempt("load", lambda: lw.load(path))
        self.agree("the loaded model", self.model, loaded)
        if isinstance(loaded, lw.LinewiseError):
            return
        if str(loaded) != str(self.model):
            self.fault(
                "the loaded model prints otherwise", set(str(loaded).split("\n")) ^ set(str(self.model).split("\n"))
            )
        for name, ask in self.questions().items():
            live, later = (self.attempt(name, lambda m=m, ask=ask: ask(m)) for m in (self.model, loaded))
            if name not in skipped and "saved" not in getattr(later, "message", ""):
                self.agree(f"the loaded model's {name}", live, later)
        for name in ("explain", "table", "to_dict", "check", "influence", "validate", "bootstrap", "recovery"):
            self.attempt(f"loaded {name}", getattr(loaded, name))

    def rule_one_story(self):
        """The methods agree with the table of coefficients, and with one another."""
        model = self.model
        if isinstance(model, lw.LinewiseError) or self.table == "exact":
            return
        table = model.coefficients.set_index("term")

        same = self.same
        if "x" in table.index and "*" not in self.formula and "bend" not in self.formula:
            columns = ["estimate", "std_error", "ci_low", "ci_high"]
            same("test and table", lambda: model.test("x = 0").p_value, lambda: table.p_value["x"])
            same("slopes and table", lambda: model.slopes("x")[columns], lambda: table.loc[["x"], columns])
            if "family" not in self.options:
                same(
                    "anova and table", lambda: model.anova(3).set_index("term").p_value["x"], lambda: table.p_value["x"]
                )
        rows = self.attempt("fitted", lambda: model.fitted)
        if isinstance(rows, lw.LinewiseError) or "difference" in self.options or "lag(" in self.formula:
            return
        fitted = self.frame.loc[rows.index]
        outcome = fitted.eval(self.formula.partition(" ~")[0], engine="python")
        if "no finite coefficient" not in str(model.notices):
            same("fitted and predict", lambda: rows, lambda: model.predict(fitted)["fit"])
        same("predict with and without rows", model.predict, lambda: model.predict(fitted))
        same("fitted and influence", lambda: rows, lambda: model.influence()["fitted"])
        if "event" not in self.options:
            same("fitted and residuals", lambda: rows + model.residuals, lambda: outcome)
        same("bootstrap and table", lambda: model.bootstrap(20, seed=1)["estimate"], lambda: table.estimate)
        same("pickled", lambda: pickle.loads(pickle.dumps(model)), lambda: model)

    def rule_methods(self):
        model = self.model
        if isinstance(model, lw.LinewiseError):
            return
        plain = self.attempt("plain", lambda: lw.fit(self.formula.partition("~")[0] + "~ x", self.frame))
        smaller = self.fit("smaller", self.frame, self.formula.replace(" + g", ""))
        for other in (plain, smaller):
            if isinstance(other, lw.Model):
                self.attempt("compare", lambda other=other: lw.compare(other, model))
                self.attempt("lw.table", lambda other=other: lw.table([other, model]))
        self.attempt("validate", lambda: model.validate(3))
        self.attempt("validate test", lambda: model.validate(test=self.frame[:20]))
        self.attempt("group_effects", lambda: model.group_effects)
        self.attempt("spread", lambda: model.predict(limits="spread"))
        self.attempt("mean", lambda: model.predict(self.frame.dropna()[:2], scale="mean"))
        for name in ("recovery", "lack_of_fit", "table", "to_dict"):
            self.attempt(name, getattr(model, name))

    def rule_checks(self):
        if isinstance(self.model, lw.LinewiseError):
            return
        checks = self.attempt("check", self.model.check)
        if not isinstance(checks, lw.LinewiseError):
            self.take("a check", [finding.remedy for finding in checks if finding.remedy])
        self.attempt("explain", lambda: self.model.explain(teach=True))

    def rule_report(self):
        if isinstance(self.model, lw.Model):
            self.attempt("report", lambda: self.model.report(self.folder / "report.md", teach=True)[0].read_text())


RULES = [name.removeprefix("rule_") for name in vars(Trial) if name.startswith("rule_")]

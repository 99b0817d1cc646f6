"""Every threshold of the checks, and the one function that turns evidence into a verdict."""

from collections.abc import Mapping
from typing import NamedTuple

from linewise.checks.evidence import Evidence, Judgement, Verdict

# A fault counts as found when its p-value, corrected for all that the check tried, is below this.
EVIDENCE = 0.005
# Enough where something else points the same way.
NEAR_EVIDENCE = 0.02
# Enough to allow for a fault while another is judged, but not to report it.
HINT = 0.05
# Enough to fit a further random term, whose likelihood then decides.
WORTH_FITTING = 0.2
# Enough to overrule an allowance that would explain the fault away.
BEYOND_DOUBT = 1e-5

# An interval that should be 1.15 times as wide covers 91% for 95%; one 1.5 times too wide wastes half the data.
TOO_NARROW = 1.15
TOO_WIDE = 1.5
# In standard errors: a move that matters where rows are clearly wrong, one that leaves the interval, and
# one that a long tail seldom gives.
NOTABLE_SHIFT = 1.0
LARGE_SHIFT = 2.0
FAR_SHIFT = 2.75
# The share of the residual variance from which a missed shape is harmful. Yes/no outcomes and counts are mostly
# noise, so there the typical miss on the scale of the link counts too.
HARMFUL_SHARE = 0.1
HARMFUL_MISS = 0.3
TINY_MISS = 0.05
# An unused factor with this share of the residual variance marks separate populations. A number with the larger
# share is taken to be made from the outcome.
DOMINANT_SHARE = 0.5
DERIVED_SHARE = 0.9
# A column of a few numbers is an amount, and no factor, if one slope explains this part of what its levels do.
GRADED_SHARE = 0.75
# An omitted column that changes a slope by less than this part of its size is immaterial, however many the rows.
# Most tables hold some number that moves a slope a little, so a number must do more than a factor.
FACTOR_CHANGE = 0.1
NUMBER_CHANGE = 1 / 3
# An unused column is tried if this share of the rows have it.
KNOWN_SHARE = 0.9
# Counts are in proportion to an exposure if they follow its power to within this distance of 1.
EXPOSURE_POWER = 0.25
# How many times far rows inflate the residual standard deviation: where they are clearly wrong, and where less so.
STRAY_SCATTER = 2.0
FAR_SCATTER = 3.0
LARGE_COOK = 1.0
# The standardised residual from which a row can be named for its pull on one slope.
LARGE_RESIDUAL = 2.0
# Events per slope: errors are common below the first, and rare from the second (Vittinghoff and McCulloch 2007).
TOO_FEW_EVENTS = 5
ENOUGH_EVENTS = 10
# The small-sample bias of a slope, in its standard errors.
NOTABLE_BIAS = 0.25
HARMFUL_BIAS = 0.5
HIGH_INFLATION = 10
# The effective F at which the bias is at most a tenth of the worst case (Montiel Olea and Pflueger 2013).
STRONG_F = 23.1
# Shares of the rows that gaps cost: too few to matter, worth a word, and harmful where the outcome decides which.
FEW_LOST, MANY_LOST, BIASING_LOSS = 0.05, 0.1, 0.25
# In standard deviations: how far the lost rows must lie from the others to be unlike them.
UNLIKE = 0.2

# Residual degrees of freedom below which finding nothing means nothing; and rows, for the shape of the residuals.
LEAST_DF = 8
LEAST_SHAPE_ROWS = 20
# A curve's degrees of freedom need this many rows each; and those of a spline that is offered, the rows beside them.
ROWS_PER_DF = 5
SPLINE_ROWS = {3: 12, 5: 40, 8: 200}
# And those of an interaction this many.
ROWS_PER_PRODUCT = 3
# Where a curve leaves less than this share of the residual variance, what is left is mostly the curve's own error.
SWAMPED_SHARE = 0.02
# A remedy falls short of a curve if it leaves this many times the curve's residual variance.
# The outcome's logarithm is so much plainer to read that it gets more room.
FALLS_SHORT, LOG_FALLS_SHORT = 1.25, 3.0
# A curve in the fit as a whole counts with this part of its merit, beside one in a named predictor.
NAMELESS_MERIT = 0.8
# At this many degrees of freedom, the p-value of a curve by HC3 errors is taken to be twice too large.
TIMID_DF = 150
# A variable's largest value over its least: from where a logarithm is no line, may shorten a tail, and can explain one.
LOG_RANGE, TAIL_RANGE, SKEWED_RANGE = 1.5, 5, 10

# A column with this many values may identify groups. One laid out by design may from the smaller number.
MANY_GROUPS = 10
FEW_GROUPS = 5
# From this many groups, clustered errors are precise enough to be preferred to a mixed model.
PLENTY_OF_GROUPS = 30
# The times in each of a panel's few units, from which Newey-West errors within them are preferred to clusters.
LONG_SERIES = 50
# Plots that two columns of few values make have at most this many rows.
PLOT_ROWS = 50
# A slope rests on one absorbed group if that holds this share of what is known about it.
LONE_SHARE = 0.75
# Whole numbers are sparse, as those of patients are, if fewer than one in this many of their range occur.
SPARSE_NUMBERS = 5
# As many as the hours of a day.
MOST_SEASONS = 24
# Groups are of one size if the largest is within this many times their mean.
EVEN_GROUPS = 1.25
# The end of a histogram is a tail if its groups have less than this part of the mean size.
THIN_TAIL = 0.3
# Past this many values, only a tail shows a histogram. One of many values with this share of the rows is a heap.
MANY_VALUES, HEAP = 200, 0.1
# No group of a label holds more than this share of the rows, nor one of another number more than the second.
COMMON_LABEL, COMMON_NUMBER = 0.5, 0.2
# Groups stand in blocks if no more than this share of them come back.
RETURNING_GROUPS = 0.1
# Distinct values per row, above which a column has too few repeats to make groups: of labels, and of other numbers.
MOST_LABELS = 0.9
MOST_VALUES = 0.75
# The log likelihood ratio at which correlation between neighbours is taken to run on across the borders of groups.
CROSSES_BORDERS = 3.0
# The numbers that may be years, of four digits or of two.
YEARS, SHORT_YEARS = (1500, 2100), (40, 99)
# With no column to mark its parts, a file counts as sorted if its outcome turns back in this share of its steps.
RARE_TURNS = 0.08
# Neighbours that correlate less than this, and harm no interval, are not worth a question.
ALIKE = 0.1
# No correlation is taken to be nearer to 1 than this, where a variance would have no bound.
MOST_CORRELATION = 0.98
# From this lag-1 correlation a series drifts. Past Engle and Granger's 1% point, which grows with each further
# series, it is known to return.
DRIFTING = 0.7
RETURNS, RETURNS_PER_SERIES = 3.9, 0.35
# Newey-West errors fall short if those with a long window, which are rough, are this many times as large.
# Among many slopes it takes more.
SHORT_WINDOW = 1.3
# The share of the residual variance from which seasons are worth a question.
SEASONAL_SHARE = 0.2
# A slope is a shared trend if less than this part of it is left beside a trend in time.
TREND_REMAINDER = 0.5

# Rows are set aside from the distance that some row of clean data passes with this chance.
SUSPECT_CHANCE = 0.3
# In standard deviations: the rows within this distance of a trimmed fit are the first guess at the clean ones.
TRIMMED_DISTANCE = 2.5
# More suspect rows than this share of the degrees of freedom are a second population.
MOST_SUSPECTS = 0.25
# With few degrees of freedom skew cannot show, so only a gross distance, in standard deviations, rules it out.
FEW_DF = 60
GROSS_DISTANCE = 9
# In log likelihood per row: how much better stray rows must account for the residuals than a long tail does.
STRAY_MARGIN = 2.0
# This share of the rows at the least value makes a pile.
PILE_SHARE = 0.33
# A group is remote from this many standard deviations of the other rows' predictors.
REMOTE = 3.0
# Rows are offered for leaving out up to this number, or this share.
FEW_STRAYS = 5
STRAY_SHARE = 0.01
# The spread is measured in bins of this many rows. No row is judged by less than the second's part of its mean.
BIN_ROWS, LEAST_SPREAD = 15, 0.7
# In standard deviations: where residuals are capped in the tests of their order and of a family's variance.
CAPPED_RESIDUAL = 2.5
# Another family is not offered if HC3 errors would still be this many times its own.
# Long tails can hide that from the test of a trend.
FAMILY_MISFIT = 1.3
# A slope rests on one row if its standard error is this many times as large without it.
RESTING = 5.0


class Rule(NamedTuple):
    """A cause's verdict is ``problem`` or ``unknown`` where any size reaches its limit there, and else ``base``.

    After a problem with one of the causes that it ``follows``, it is taken for a symptom.
    """

    base: Verdict
    problem: Mapping[str, float] = {}
    unknown: Mapping[str, float] = {}
    follows: tuple[str, ...] = ()


_INTERVALS = {"too_narrow": TOO_NARROW, "too_wide": TOO_WIDE}
_DOUBTFUL_ROWS = {"shift": LARGE_SHIFT, "crossing": NOTABLE_SHIFT, "cook": LARGE_COOK, "scatter": TOO_WIDE}
_OMITTED = ("omitted_factor", "exposure")
_UNSTEADY = (*_OMITTED, "wandering")
LACK_OF_FIT = (*_UNSTEADY, "curve", "missing_term")
RULES = {
    **dict.fromkeys(("nothing", "strong_instruments"), Rule("ok")),
    **dict.fromkeys(("shape", "rough_limits", "two_values", "lone_rows", "overlap", "aliased"), Rule("minor")),
    **dict.fromkeys(("penalised_events", "thin_slope", "certain_level"), Rule("minor")),
    **dict.fromkeys(("untestable", "symptom", "unknown_instruments", "doubtful_instruments"), Rule("unknown")),
    **dict.fromkeys(("repeated_times", "possible_dispersion", "lone_group", "possible_result"), Rule("unknown")),
    **dict.fromkeys(("thin_design", "indispensable", "far_cells"), Rule("unknown")),
    **dict.fromkeys(("conflicting_instruments", "wandering", "shared_trend", "hidden_effect"), Rule("problem")),
    "weak_instruments": Rule("minor", {"weak": 1}),
    "omitted_factor": Rule("minor", {"share": DOMINANT_SHARE}, {"shift": NOTABLE_SHIFT}),
    "omitted_number": Rule("ok", {}, {"shift": LARGE_SHIFT}),
    "omitted_groups": Rule("ok", {}, {"shift": FAR_SHIFT}),
    "exposure": Rule("unknown", {"share": DOMINANT_SHARE}),
    "curve": Rule("minor", {"share": HARMFUL_SHARE, "miss": HARMFUL_MISS, "shift": FAR_SHIFT}, follows=_OMITTED),
    **dict.fromkeys(("groups", "panel", "within_effects", "serial"), Rule("minor", _INTERVALS)),
    "dynamic": Rule("minor", {"likeness": ALIKE}),
    "seasons": Rule("unknown", {"share": DOMINANT_SHARE}),
    "possible_groups": Rule("minor", {}, _INTERVALS),
    "row_order": Rule("minor", {}, {"likeness": ALIKE, **_INTERVALS}, _OMITTED),
    "related_folds": Rule("minor", {"likeness": ALIKE}),
    "possibly_related_folds": Rule("minor", {}, {"likeness": ALIKE}),
    **dict.fromkeys(("spread", "dispersion", "variance_trend"), Rule("minor", _INTERVALS, follows=_UNSTEADY)),
    "table_misfit": Rule("minor", _INTERVALS, follows=LACK_OF_FIT),
    "strays": Rule("minor", {"shift": NOTABLE_SHIFT, "scatter": STRAY_SCATTER}, _DOUBTFUL_ROWS, _OMITTED),
    "far_rows": Rule("minor", {"shift": FAR_SHIFT, "scatter": FAR_SCATTER}, _DOUBTFUL_ROWS, _OMITTED),
    **dict.fromkeys(("influential", "tail", "far_treatment"), Rule("minor", {}, _DOUBTFUL_ROWS, LACK_OF_FIT)),
    "scattered_rows": Rule("minor", {}, _DOUBTFUL_ROWS, _OMITTED),
    "remote": Rule("ok", {"shift": FAR_SHIFT}, {"shift": LARGE_SHIFT}, LACK_OF_FIT),
    "resting": Rule("problem"),
    "lost_rows": Rule(
        "minor", {"shift": NOTABLE_SHIFT, "too_wide": TOO_WIDE, "lost_by_outcome": BIASING_LOSS}, {"same": FEW_LOST}
    ),
    "few_events": Rule("minor", {"slopes_per_event": 1 / TOO_FEW_EVENTS + 1e-9, "bias": HARMFUL_BIAS}),
    "curve_between": Rule("minor", {"share": HARMFUL_SHARE}),
    "missing_term": Rule("minor", _INTERVALS, follows=("curve",)),
    "possible_term": Rule("ok", {}, {"too_narrow": TOO_WIDE}, ("curve",)),
    "serial_within": Rule("minor", _INTERVALS, {"unsized": 1}, ("curve", "missing_term")),
    "spread_within": Rule("minor", _INTERVALS, follows=("curve",)),
    "confounded": Rule("minor", {"shift": NOTABLE_SHIFT}, {"dropout_shift": NOTABLE_SHIFT}),
    "far_group": Rule("minor", {}, {"unsized": 1, **_DOUBTFUL_ROWS}),
}


def gravity(evidence: Evidence) -> int:
    """A key that sorts the gravest verdict first."""
    return ("problem", "unknown", "minor", "ok").index(verdict(evidence))


def verdict(evidence: Evidence) -> Verdict:
    """Whether a fault is there, by its p-value, and then whether it matters, by its size."""

    def reaches(limits: Mapping[str, float]) -> bool:
        return any(evidence.sizes.get(measure, 0) >= limit for measure, limit in limits.items())

    rule = RULES[evidence.cause]
    if evidence.p_value >= EVIDENCE:
        return "ok"
    return "problem" if reaches(rule.problem) else "unknown" if reaches(rule.unknown) else rule.base


def judged(name: str, evidence: Evidence) -> Judgement:
    """The verdict, with the evidence's own remedy. For an open question, that is its answer."""
    if (found := verdict(evidence)) == "unknown":
        return Judgement(name, found, evidence, others=(evidence.remedy,) if evidence.remedy else ())
    return Judgement(name, found, evidence, evidence.remedy)

"""The printout of a model per group."""

from linewise.core.advice import Dialect
from linewise.core.document import Bullets, Document, Heading
from linewise.core.numbers import level_percent
from linewise.core.tables import records
from linewise.core.words import counted, listed
from linewise.documents.sections.printout import notes
from linewise.documents.sections.tables import plain_grid
from linewise.estimators.selection import estimator_for
from linewise.inference.grouped import Grouped
from linewise.narrative.table_notes import UNCENTRED_R_SQUARED

MOST_SHOWN_GROUPS = 20


def grouped_document(grouped: Grouped, dialect: Dialect, most_groups: int = MOST_SHOWN_GROUPS) -> Document:
    """The first groups' coefficients and fits, and why any has none."""
    count, spec, stats = len(grouped.dropped), grouped.dataset.spec, grouped.stats
    keys, terms = list(stats)[: len(grouped.groups)], len(grouped.coefficients["term"]) // count
    coefficients = {name: values for name, values in grouped.coefficients.items() if name != "statistic"}
    fits = {name: stats[name] for name in (*keys, "n", "r_squared", "sigma", "f_p", "deviance")}
    remarks = [
        f"{', '.join(f'{key} = {row[key]}' for key in keys)}: {row['reason'] or row['notes']}"
        for row in records({name: stats[name] for name in (*keys, "reason", "notes")})
        if row["reason"] or row["notes"]
    ]
    estimator, items = estimator_for(spec), []
    if estimator.has_errors:
        holm, bh = ("", "") if dialect == "page" else (" (p_holm)", " (p_bh)")
        items.append(
            f"Intervals are {level_percent(spec.level)}. Each term's p-values are also adjusted across the "
            f"groups, by Holm's method{holm} and by Benjamini and Hochberg's{bh}."
        )
    has_r_squared = any(row["r_squared"] is not None for row in records(fits))
    if has_r_squared and not grouped.dataset.reader.design.formula.intercept:
        items.append(UNCENTRED_R_SQUARED)
    items += remarks[:most_groups]
    if count > most_groups:
        whole = "--json prints" if dialect == "shell" else "The tables coefficients and stats hold"
        items.append(f"The first {most_groups} groups are shown. {whole} all of them.")
    title = estimator.vocabulary(spec.weights is not None).title
    return (
        Heading(f"{title}: {spec.formula}, for {counted(count, 'group')} by {listed(grouped.groups)}", 3),
        plain_grid(coefficients, most_rows=most_groups * terms, labels=spec.labels),
        plain_grid(fits, most_rows=most_groups, labels=spec.labels),
        *([Bullets(tuple(items))] if items else []),
        *notes(grouped.notices, dialect),
    )

"""Which rows a table of estimates has, and what each model puts in them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from linewise.core.errors import OptionError
from linewise.core.names import folded
from linewise.core.words import listed, nearest
from linewise.describe.effects.estimate import Estimate
from linewise.formula.syntax import columns_in, label
from linewise.narrative.phrases.labels import TableRow

_STEP_OR_BASELINE = re.compile(r" \((?:per|vs) [^()]*\)")


@dataclass(frozen=True)
class Column:
    """One model's part of a table.

    Attributes
    ----------
    values : each estimate on the model's own scale, times its row's multiple, by the row's full label
    ratio : whether the estimates are shown as their exponentials
    standardized : the standardized slopes, where they are shown
    """

    values: Mapping[str, Estimate]
    ratio: bool
    standardized: Mapping[str, float] = field(default_factory=dict)


def values_in(rows: Iterable[TableRow], estimates: Mapping[str, Estimate]) -> dict[str, Estimate]:
    """Estimates by coefficient, as a column holds them.

    A full label names the step and the baseline, so two models share a row only if they measure the same thing.
    """
    shown = (row for row in rows if row.kind == "estimate" and row.name in estimates)
    return {row.full_label: estimates[row.name].times(row.multiple) for row in shown}


def flattened(rows: Iterable[TableRow]) -> list[TableRow]:
    """The estimates' rows, each once and under its full label."""
    alone = (replace(row, label=row.full_label, indented=False) for row in rows if row.kind == "estimate")
    return list({row.full_label: row for row in alone}.values())


def chosen_rows(rows: Sequence[TableRow], terms: Mapping[str, str | None] | None) -> list[TableRow]:
    """The rows that ``terms`` names, in its order and under its labels."""
    if terms is None:
        return list(rows)
    chosen: dict[tuple[str, str], TableRow] = {}
    for name, new_label in terms.items():
        found = _named(name, rows)
        if new_label is not None:
            found = _relabelled(name, found, new_label)
        chosen |= {(row.kind, row.full_label): row for row in found}
    return list(chosen.values())


def _named(name: str, rows: Sequence[TableRow]) -> list[TableRow]:
    """A term's rows; else a coefficient's; else those of the terms that use only this column, such as its log."""
    for spell in (str, folded):
        wanted = spell(name)
        found = (
            [row for row in rows if wanted in map(spell, _term_names(row))]
            or flattened(row for row in rows if wanted in (spell(row.name), spell(row.full_label)))
            or [row for row in rows if row.plan and list(map(spell, columns_in(*row.plan.term))) == [wanted]]
        )
        if found:
            return found
    known = dict.fromkeys(text for row in rows for text in (*_term_names(row)[:1], row.name))
    raise OptionError(
        f"terms names {name}, which is no row of the table. The nearest are {listed(nearest(name, known))}."
    )


def _term_names(row: TableRow) -> list[str]:
    if row.plan is None:
        return [row.name, "Intercept"]
    return [row.plan.label, ":".join(map(label, reversed(row.plan.term)))]


def _relabelled(name: str, found: Sequence[TableRow], new_label: str) -> list[TableRow]:
    rows = flattened(found)
    if len(coefficients := dict.fromkeys(row.name for row in rows)) > 1:
        raise OptionError(
            f"terms gives {name} one label, and it has {len(coefficients)} rows. Label each of "
            f"{listed(coefficients)}, or give the column a label in fit."
        )
    relabelled = []
    for row in rows:
        # Without its step, an estimate would be read as that for one unit, or as its neighbour's.
        is_needed = row.multiple != 1 or len(rows) > 1
        detail = "".join(_STEP_OR_BASELINE.findall(row.full_label)) if is_needed else ""
        relabelled.append(replace(row, label=new_label if detail in new_label else new_label + detail))
    return relabelled

"""The page's one state: a table, how it is read, and the model. The browser sends it with each request."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from linewise.api.model import Model, result_of
from linewise.core.errors import LinewiseError
from linewise.core.names import folded
from linewise.core.read_options import READ_OPTIONS, STEERING, ReadOptions, make_read_options
from linewise.core.spec import FIT_OPTIONS, FitSpec, make_spec
from linewise.core.tables import plain
from linewise.formula.parser import parse
from linewise.formula.syntax import columns_in, label
from linewise.formula.terms import Formula
from linewise.inference.result import Result
from linewise.narrative.findings.finding import Finding
from linewise.plots.subject import Subject
from linewise.web.formulas import has_outcome, read_formula
from linewise.web.overview import Overview
from linewise.web.workspace import File, Workspace

T = TypeVar("T")
Content = dict[str, Any]

# With a scheduler, a request could name another machine.
PAGE_OPTIONS = {name: option for name, option in (FIT_OPTIONS | READ_OPTIONS).items() if name not in STEERING}


def part(request: object, name: str, kind: type[T], default: T | None = None) -> T:
    """One field of a request, which must be of this type."""
    value = request.get(name) if isinstance(request, Mapping) else None
    value = default if value is None else value
    if not isinstance(value, kind):
        raise LinewiseError(f"The request lacks its {name}. Reload the page.")
    return value


def page_options(request: object, name: str = "options") -> Content:
    """A request's keywords of ``fit``."""
    options = request.get(name, {}) if isinstance(request, Mapping) else None
    if not isinstance(options, dict) or not options.keys() <= PAGE_OPTIONS.keys():
        raise LinewiseError("The page cannot use these options. Reload it, or use the command.")
    return options


def reading_in(options: Mapping[str, Any]) -> Content:
    """The options that say how to read the table."""
    return {name: value for name, value in options.items() if name in READ_OPTIONS}


@dataclass(frozen=True)
class Analysis:
    """``key`` names the file. A ``formula`` that starts with its tilde has no outcome yet.

    ``per`` holds the steps that slopes are given for, also of columns that the model has lost for now.
    """

    workspace: Workspace
    key: str
    formula: str
    options: Content
    per: Content = field(default_factory=dict)

    @classmethod
    def of(cls, workspace: Workspace, request: object) -> "Analysis":
        """The state that a request carries."""
        key, formula = part(request, "table", str, ""), part(request, "formula", str, "")
        return cls(workspace, key, formula, page_options(request), part(request, "per", dict, {}))

    def content(self) -> Content:
        """The state for the browser to keep, with each option in its one spelling."""
        return {"table": self.key, "formula": self.formula, "options": plain(self.spec.options()), "per": self.per}

    def changed(self, options: Mapping[str, Any]) -> "Analysis":
        """With these options in place of its own. None goes back to the default."""
        merged = {**self.options, **options}
        return replace(self, options={name: value for name, value in merged.items() if value is not None})

    @property
    def spec(self) -> FitSpec:
        """The formula and the options, checked."""
        return make_spec(self.formula, self.options)

    @property
    def fitted_spec(self) -> FitSpec:
        """With the sheet named, for the code and the report: left to itself, a fit may take another."""
        is_open = len(self.table.sheets) > 1 and "sheet" not in self.options
        return self.changed({"sheet": self.table.sheet} if is_open else {}).spec

    @property
    def file(self) -> File:
        """Where the table comes from."""
        return self.workspace.file(self.key)

    @property
    def table(self) -> Overview:
        """The table, as it is read: with a row for each replicate, where their heading is the outcome."""
        return self.workspace.table(self.key, self._reading, self.heading)

    @property
    def names(self) -> list[str]:
        """The columns, their labels and their levels, which the page's own wording must leave as they are."""
        names: list[str] = []
        # Steps are taken also while the table cannot be read.
        with suppress(LinewiseError):
            names += [*self.table.source.columns, *self.spec.labels.values()]
            names += self.table.contents.like_calls
        return names

    @property
    def headings(self) -> list[str]:
        """The names that stand over replicates side by side."""
        return self.workspace.table(self.key, self._reading).headings

    @property
    def heading(self) -> str | None:
        """The one of those that is the outcome."""
        if not (has_outcome(self.formula) and (headings := self.headings)):
            return None
        named = set(map(folded, columns_in(parse(self.formula)[0])))
        return next((heading for heading in headings if folded(heading) in named), None)

    @property
    def _reading(self) -> ReadOptions:
        return make_read_options(reading_in(self.options))

    @property
    def terms(self) -> Formula:
        """The formula, parsed."""
        return read_formula(self.spec, lambda: self.table.source)

    @property
    def model(self) -> Model:
        """The fitted model."""
        return self.workspace.subject(self.table, self.fitted_spec)[0]

    @property
    def subject(self) -> Subject:
        """The model as its figures see it."""
        return self.workspace.subject(self.table, self.fitted_spec)[1]

    @property
    def result(self) -> Result:
        """The values behind the model."""
        return result_of(self.model)

    @property
    def steps(self) -> Content | None:
        """The part of ``per`` that applies to the model: that of its numeric predictors."""
        lines = (label(node) for node, quantity in self.subject.quantities.items() if quantity.shape != "factor")
        return (self.per and {name: self.per[name] for name in lines if name in self.per}) or None

    @property
    def findings(self) -> tuple[Finding, ...]:
        """The model's checks."""
        return self.workspace.findings(self.model)

"""The arguments that several commands share. An option carries the name of its keyword in the library."""

from collections.abc import Callable, Mapping
from functools import cache, reduce, wraps
from pathlib import Path
from typing import Any, NamedTuple

import click

import linewise as lw
from linewise.api.keywords import Steps
from linewise.cli.printing import Printer
from linewise.cli.start_up import spare_numpys_tools
from linewise.core.arguments import REPEATED, from_texts, pairs
from linewise.core.errors import OptionError
from linewise.core.escaping import split_pair
from linewise.core.options import Form, Option
from linewise.core.read_options import READ_OPTIONS
from linewise.core.spec import FIT_OPTIONS
from linewise.core.words import listed

# The shared options that were given, as keywords of the library.
Options = dict[str, Any]
Decorator = Callable[[Callable[..., None]], click.Command]


def _steps(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> Steps:
    try:
        return {name: float(text) for name, text in pairs("--per", texts)} or None
    except ValueError:
        raise OptionError(f"--per takes a name and a number, as in bmi=5; got {' '.join(texts)!r}.") from None


file_argument = click.argument("file", help="A data file, a quoted glob, or - for standard input.")
level_option = click.option("--level", metavar="P", type=float, help="Confidence level, such as 0.99.")
per_option = click.option(
    "--per", metavar="COLUMN=STEP", multiple=True, callback=_steps, help="Give a slope for this step. Can be repeated."
)
table_output_option = click.option("--output", "-o", metavar="OUT", type=Path, help="Write a .csv or .parquet file.")
teach_option = click.option("--teach", is_flag=True, help="Add the textbook's working, step by step.")

_TABLE_OPTIONS = (
    click.option("--format", metavar="NAME", help="Print the table as text, markdown, html or latex."),
    click.option("--output", "-o", metavar="OUT", type=Path, help="Write the table as .html, .docx, .md or .tex."),
    click.option("--digits", metavar="N", type=int, help="The number of decimals."),
    click.option("--style", metavar="NAME", help="apa for APA style."),
    click.option("--caption", metavar="TEXT", help="The table's title."),
)
_ESTIMATES_OPTIONS = (
    click.option("--statistic", metavar="NAME", multiple=True, help="ci, se, t, p or beta. Can be repeated."),
    click.option("--stars", is_flag=True, help="Mark p-values below 0.05, 0.01 and 0.001."),
    click.option(
        "--star", metavar="P", type=float, multiple=True, help="A p-value of your own for a star. Can be repeated."
    ),
    click.option("--terms", metavar="TERM[=LABEL]", multiple=True, help="Show only this term. Can be repeated."),
    click.option("--names", metavar="TEXT", multiple=True, help="A model's heading. Repeat it for each."),
    click.option("--rows", metavar="TITLE=A,B", multiple=True, help="A row of your own below the models."),
    click.option("--ratios/--no-ratios", default=None, help="Show ratios, or the coefficients behind them."),
    per_option,
)


def table_options(function: Callable[..., None]) -> Callable[..., None]:
    """Add the options of any table for a paper."""
    return reduce(lambda decorated, option: option(decorated), reversed(_TABLE_OPTIONS), function)


def estimates_options(function: Callable[..., None]) -> Callable[..., None]:
    """Add the options of a table of estimates, for :func:`table_keywords`."""
    return table_options(reduce(lambda decorated, option: option(decorated), reversed(_ESTIMATES_OPTIONS), function))


def table_keywords(arguments: Mapping[str, Any]) -> Options:
    """Those of a table's options that were given, as keywords of the library."""
    given = {name: value for name, value in arguments.items() if value not in (None, ())}
    stars = given.pop("stars", False)
    if stars or "star" in given:
        given["stars"] = given.pop("star", True)
    if "terms" in given:
        given["terms"] = dict(split_pair(text) or (text.replace("\\=", "="), None) for text in given["terms"])
    if "rows" in given:
        given["rows"] = {title: cells.split(",") for title, cells in pairs("--rows", given["rows"])}
    return given


_formula_argument = click.argument("formula", help='The model, in quotes: "y ~ x + group".')
_JSON = click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON object and nothing else.")


def command(*groups: Mapping[str, Option], json: bool = True) -> Decorator:
    """Make a command with these shared options. It receives them as ``options``, and a Printer as ``out``."""
    shared = {name: declared for group in groups for name, declared in group.items()}

    def decorate(function: Callable[..., None]) -> click.Command:
        @wraps(function)
        def run(as_json: bool = False, **arguments: Any) -> None:
            spare_numpys_tools()
            if "~" in arguments.get("file", "")[1:] and "~" not in arguments.get("formula", "~"):
                raise OptionError("The file comes first, and then the formula. Swap the two.")
            values = {name: arguments.pop(name) for name in shared}
            given = {name: value for name, value in values.items() if value not in (None, ())}
            options = {name: _keyword(name, shared[name].form, value) for name, value in given.items()}
            function(**arguments, options=options, out=Printer(as_json))

        made = click.command()(run)
        if json:
            made.params.append(_JSON)
        made.params += [_parameter(name, declared) for name, declared in shared.items()]
        return made

    return decorate


class ModelRequest(NamedTuple):
    """The model that a command was given."""

    formula: str
    file: str
    options: Options

    def fit(self) -> "lw.Model":
        """Fit it."""
        return lw.fit(self.formula, self.file, **self.options)


def model_command(json: bool = True) -> Decorator:
    """Make a command that takes a file, a formula, and every option of a fit. It receives them as ``asked``."""

    def decorate(function: Callable[..., None]) -> click.Command:
        @wraps(function)
        def run(formula: str, file: str, options: Options, **others: Any) -> None:
            function(asked=ModelRequest(formula, file, options), **others)

        return command(FIT_OPTIONS, READ_OPTIONS, json=json)(file_argument(_formula_argument(run)))

    return decorate


@cache
def _parameter(name: str, declared: Option) -> click.Option:
    """An option of the table, whose value arrives as text."""
    sentences = [declared.help]
    if declared.choices and declared.choices[-1] not in declared.help:
        sentences.append(f"One of {listed(declared.choices, 'or', most=20)}.")
    # Every value is gathered, so that a second one is not dropped in silence.
    settings: dict[str, Any] = {"multiple": True}
    flag = "--" + name.replace("_", "-")
    if declared.form == "flag":
        flag, settings = f"{flag}/--no-{flag[2:]}", {"default": None}
    elif declared.form in REPEATED:
        sentences.append("Can be repeated.")
    elif name == "order":
        settings |= {"is_flag": False, "flag_value": "true"}
    return click.Option([flag], metavar=declared.placeholder, help=" ".join(sentences), **settings)


def _keyword(name: str, form: Form, value: Any) -> Any:
    if form == "flag":
        return value
    if form not in REPEATED and len(set(value)) > 1:
        raise OptionError(f"--{name.replace('_', '-')} is given as {listed(dict.fromkeys(value))}. Give one of them.")
    if name == "order" and value[0].lower() in ("", "true"):
        return True
    return from_texts(f"--{name}", form, value)

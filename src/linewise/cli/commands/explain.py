"""``linewise explain``."""

from typing import Annotated, Any

import typer

import linewise as lw
from linewise.cli.options import File, Formula, pairs, with_options
from linewise.cli.printing import print_document
from linewise.core.errors import OptionError
from linewise.core.read_options import READ_OPTIONS
from linewise.core.spec import FIT_OPTIONS

Teach = Annotated[bool, typer.Option("--teach", help="Add the textbook's working, step by step.")]
Per = Annotated[
    list[str] | None, typer.Option("--per", metavar="COLUMN=STEP", help="Give a slope for this step. Can be repeated.")
]


def steps(per: list[str] | None) -> dict[str, float] | None:
    """The values of ``--per``, as the keyword takes them."""
    try:
        return {name: float(text) for name, text in pairs("--per", per)} if per else None
    except ValueError:
        raise OptionError(f"--per takes a name and a number, as in bmi=5; got {' '.join(per or ())!r}.") from None


@with_options(FIT_OPTIONS, READ_OPTIONS)
def command(file: File, formula: Formula, options: dict[str, Any], per: Per = None, teach: Teach = False) -> None:
    """Say in sentences what a regression shows.

    \b
    Examples:
      linewise explain examples/diabetes.csv "progression ~ bmi + bp" --per bmi=5 --units bp=mmHg
      linewise explain examples/diabetes.csv "progression ~ bmi" --teach
    """
    from linewise.api.model import result_of
    from linewise.documents.sections.printout import notes

    asked, model = steps(per), lw.fit(formula, file, **options)
    # Notices on the standard errors are part of the explanation already.
    notices = notes(result_of(model).fit.notices, "shell")
    print_document(model.explain(per=asked, teach=teach).document("shell") + notices)

"""The examples that the page offers, each with a model to start from."""

from linewise.api.examples import ExampleName, example
from linewise.web.analysis import Content
from linewise.web.workspace import File, Workspace

# The first is the example. One may name a ``section`` to show, with its ``tab``.
_EXAMPLES: dict[ExampleName, Content] = {
    "diabetes": {"title": "A straight line", "formula": "progression ~ bmi"},
    "trial": {"title": "Missing values", "formula": "pressure ~ arm + age + bmi", "options": {"impute": 20}},
    "growth": {"title": "Repeated measures", "formula": "weight ~ week * diet + (1 + week | animal)"},
    "firms": {
        "title": "A panel",
        "formula": "log(sales) ~ adverts | firm + year | log(price) ~ cost",
        "options": {"cluster": "firm"},
    },
    "methods": {"title": "Two methods", "formula": "new ~ old", "options": {"method": "passing_bablok"}},
    "standards": {
        "title": "A standard curve",
        "formula": "signal ~ conc",
        "options": {"weights": "1/x^2"},
        "tab": "predict",
        "section": "curve",
    },
    "exercise": {"title": "A line that bends", "formula": "lactate ~ watts + bend(watts)"},
}


def offered_examples(workspace: Workspace) -> list[Content]:
    """Each example, with the key of its table."""
    paths = map(example, _EXAMPLES)
    keys = (workspace.add(File(path, path.name, "example")) for path in paths)
    return [{"table": key, **own} for key, own in zip(keys, _EXAMPLES.values(), strict=True)]

"""The key to its codes that a header or a variable label may carry, as in ``Sex (0 = male, 1 = female)``."""

import re

# Not the end of a year or a decimal, and not a clock.
_CODE = re.compile(r"(?<![\w.])(-?\d\d?) ?(=|:(?!\d))")
_PUNCTUATION = ",;:.?([-–/"


def split_legend(label: str) -> tuple[str, dict[float, str]]:
    """The label without its key, and each code's meaning.

    >>> split_legend("Sex (0 = male, 1 = female)")
    ('Sex', {0.0: 'male', 1.0: 'female'})
    >>> split_legend("Part 1: item 2: income")
    ('Part 1: item 2: income', {})
    """
    codes = list(_CODE.finditer(label))
    if not codes:
        return label, {}
    stem, end = label[: codes[0].start()].rstrip(), len(label)
    is_apart = not stem or stem[-1] in _PUNCTUATION
    # A number and a colon also open the parts of a questionnaire.
    if sum((is_apart, len(codes) > 1, codes[0][2] == "=")) < 2:
        return label, {}
    if stem.endswith(("(", "[")):
        end = max(label.rfind(")"), label.rfind("]"))
        if end < codes[-1].end():
            end = len(label)
    stops = [later.start() for later in codes[1:]] + [end]
    legend = {float(code[1]): label[code.end() : stop].strip(" ,;/") for code, stop in zip(codes, stops, strict=True)}
    if len(legend) < len(codes) or not all(legend.values()):
        return label, {}
    return (stem.rstrip(" ,;:([-–/") + label[end + 1 :]).strip(), legend

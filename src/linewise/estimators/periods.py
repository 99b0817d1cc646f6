"""Tell a panel's periods from its units."""

import re

from linewise.core.spec import FitSpec
from linewise.design.design import Design

_TIME = re.compile(r"(?i)year|period|wave|quarter|month|week|day|date|time|^(t|yr|qtr)$")
# Words that hold one of those by accident.
_LOOKALIKES = re.compile(r"(?i)candidate|mandate|validate|consolidate|headquarter|sentiment|maritime|daycare|microwave")


def is_time(name: str, design: Design, spec: FitSpec) -> bool:
    """Whether a column of groups gives the rows' order, holds dates, or is named like a period."""
    return name == spec.time_column or design.info[name].kind == "date" or is_time_name(name)


def is_time_name(name: str) -> bool:
    """Whether a column is named like a period."""
    return bool(_TIME.search(_LOOKALIKES.sub("_", name)))

"""Findings about related rows."""

from linewise.checks.thresholds import TOO_NARROW
from linewise.core.numbers import percent
from linewise.core.words import listed
from linewise.narrative.findings.phrases import Phrases, Told, capital, sentences


def _spares_slopes(say: Phrases) -> str:
    others = "the intercept and of fitted means" if say.result.fit.has_one_level else "fitted means"
    return f"The likeness changes the slopes' intervals little, but those of {others}"


def _allowed_for(found: str) -> Told:
    closing = "The standard errors allow for that; a forecast could use it to do better than this model."
    return Told(f"{found}. {closing}", "serial correlation, which the errors allow for")


def groups(say: Phrases) -> Told:
    """Rows that are alike within groups, or within the units of a panel."""
    evidence = say.evidence
    name, count = listed(evidence.columns), int(evidence.sizes.get("groups", 0))
    same = f"the same {name} ({count:,} groups)" if count else f"the same {name}"
    found = f"Rows with {same} are alike: their residuals correlate at {say.size('correlation')}"
    if evidence.cause == "panel":
        found = f"Among rows with {same}, neighbouring residuals correlate at {say.size('correlation')}"
    if evidence.cause == "within_effects":
        found = f"Beyond their common effect, rows with {same} are related"
    if evidence.cause == "possible_groups":
        found += f". The values of {name} may only describe the rows"
    if say.verdict == "minor" and evidence.sizes.get("window", 1) > 1:
        return _allowed_for(found)
    if say.verdict == "minor":
        return Told(f"{found}. {_spares_slopes(say)} may be too narrow.", f"rows with the same {name} are alike")
    if say.verdict == "problem" and evidence.detail("lone"):
        lone = f"It rests on one {name}, which cannot show how such groups differ, so clusters leave it no interval."
        return Told(f"{found}, so {say.wrong_interval}. {lone}")
    if say.verdict == "problem" and evidence.detail("spread"):
        scatter = "unequal scatter" if say.traits.is_linear else "extra scatter"
        return Told(f"{found}. Through that and the {scatter} together, {say.wrong_interval}.")
    if say.verdict == "problem":
        return Told(f"{found}, so {say.wrong_interval}.")
    return Told(
        f"{found}. But if they mark groups that were sampled as a whole, {say.wrong_interval}.",
        question=f"Do rows with the same {name} come from one subject or site?",
    )


def lone_group(say: Phrases) -> Told:
    """A slope that one absorbed group supplies."""
    name = listed(say.evidence.columns)
    return Told(
        f"Nearly all that is known about {say.coefficient(say.evidence.slope)} comes from one {name}. Its interval "
        f"holds only if the rows of that {name} are independent and scatter as the others do, which one cannot show."
    )


def _neighbours(say: Phrases) -> str:
    order = listed(say.evidence.columns) or "the rows"
    return f"Neighbouring residuals correlate at {say.size('correlation')} in the order of {order}"


def serial(say: Phrases) -> Told:
    """Serial correlation in time."""
    found, cluster, is_allowed_for = _neighbours(say), say.result.fit.spec.cluster, say.evidence.sizes["window"] > 1
    if say.verdict == "problem":
        beyond = f", even across the borders of {cluster}" if cluster else ", more than these errors allow for"
        return Told(f"{found}{beyond if is_allowed_for else ''}, so {say.wrong_interval}.")
    if is_allowed_for:
        return _allowed_for(found)
    wrong = "narrow" if say.evidence.sizes["correlation"] > 0 else "wide"
    return Told(f"{found}. {_spares_slopes(say)} may be too {wrong}.", "serial correlation, which spares the slopes")


def dynamic(say: Phrases) -> Told:
    """Related errors beside an earlier value of the outcome."""
    assert say.evidence.slope is not None
    bias = "That is too little to bias it much."
    if say.verdict == "problem":
        bias = f"So {say.coefficient(say.evidence.slope)} is biased, which robust errors do not mend."
    return Told(
        f"{_neighbours(say)}, and a predictor is the outcome of the row before. {bias}", "slight serial correlation"
    )


def seasons(say: Phrases) -> Told:
    """Residuals that repeat at a fixed distance."""
    period, share = int(say.evidence.sizes["period"]), percent(say.evidence.sizes["share"], 0)
    allowing = " once the missed pattern is allowed for" if say.evidence.detail("curve") else ""
    return Told(
        f"The residuals repeat every {period} rows, as seasons do, which accounts for about {share} of their "
        f"variance{allowing}. The intervals cannot be judged until the model has a factor for the season.",
        question=f"Does {say.outcome} have seasons?",
    )


def wandering(say: Phrases) -> Told:
    """Series that may be random walks."""
    return Told(
        f"{_neighbours(say)}, and drift with no clear return to the line. Series that trend or wander seem related "
        "even when they are not, and robust errors do not mend that."
    )


def shared_trend(say: Phrases) -> Told:
    """A slope that is mostly a trend in time."""
    assert say.evidence.move is not None
    return Told(
        f"Both {say.outcome} and a predictor follow a trend in time. With that trend allowed for, "
        f"{say.moved(say.evidence.move)}, so the relationship is mostly the shared trend."
    )


def row_order(say: Phrases) -> Told:
    """Neighbours that are alike, where nothing shows that the rows stand in time."""
    if say.verdict == "minor":
        return Told(
            f"{_neighbours(say)}. That is too little to matter, whatever its cause.", "neighbours are a little alike"
        )
    if name := listed(say.evidence.columns):
        return Told(
            f"{_neighbours(say)}, in which the rows do not stand. If that is when they were observed, "
            f"{say.wrong_interval}. If it only describes them, as a date of birth does, the model misses how "
            f"{say.outcome} changes with it.",
            question=f"Are the rows a series over {name}?",
        )
    if sorting := say.evidence.detail("sorted"):
        within = f" within each {listed(sorting.names)}" if sorting.names else ""
        return Told(
            f"The rows stand in the order of {say.outcome}{within}. If the table was sorted that way, its order says "
            f"nothing and there is no fault. If they are a series in time, the residuals correlate at "
            f"{say.size('correlation')} from row to row, and the intervals cannot be trusted.",
            question="Was the table sorted, or do its rows stand in time order?",
        )
    is_harmful = "too_wide" in say.evidence.sizes or say.evidence.sizes["too_narrow"] >= TOO_NARROW
    effect = say.wrong_interval if is_harmful else "that spares the slopes, but not the intervals of fitted means"
    return Told(
        sentences(
            f"{capital(_neighbours(say))}, and no column shows why. If the rows stand in time order, {effect}.",
            "If they stand by place, batch or subject, add the column that says so, and check again.",
            "If the table was sorted by something that follows from the outcome, there is no fault.",
        ),
        question="Do the rows stand in time order?",
    )


def repeated_times(say: Phrases) -> Told:
    """Times that repeat, with no column that tells the series apart."""
    return Told(
        f"Values of {say.evidence.columns[0]} repeat, so the table holds several series, and no column was found "
        "that tells them apart. If each subject or firm has a series, name its column as cluster: until then, the "
        "intervals may be far too narrow.",
        question="Which column names the series?",
    )


def related_folds(say: Phrases) -> Told:
    """Related rows, where there are no intervals but there is cross-validation."""
    name, in_time = listed(say.evidence.columns), say.evidence.detail("time")
    rows = f"Neighbours in the order of {name or 'the rows'}" if in_time else f"Rows with the same {name}"
    question = (
        "Do the rows stand in time order?"
        if in_time
        else f"Do rows with the same {name} come from one subject or site?"
    )
    return Told(
        f"{rows} have residuals that correlate at {say.size('likeness')}. Folds that part related rows choose too "
        "small a penalty, and make predictions look better than they are."
        + (" If the table was only sorted, there is no fault." if say.verdict == "unknown" and in_time else ""),
        "rows are a little alike",
        question,
    )

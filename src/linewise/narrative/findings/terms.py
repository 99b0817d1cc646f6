"""Findings about the model's terms: missed shapes, omitted columns, overlap, and too few events."""

from linewise.checks.evidence import Detail
from linewise.checks.thresholds import NOTABLE_BIAS
from linewise.core.dates import date_text
from linewise.core.numbers import number, p_clause, percent, short
from linewise.core.words import counted, listed
from linewise.narrative.findings.phrases import Phrases, Told, sentences


def shape_phrase(say: Phrases, shape: Detail) -> str:
    """What a missed shape does to the outcome."""
    names = [say.as_fitted(name) for name in shape.names]
    outcome = f"the {say.scale} of {say.outcome}" if say.scale else say.outcome
    match shape.kind:
        case "curve":
            return f"{outcome} curves away from the fit along {names[0]}"
        case "step":
            info = say.result.fit.design.info.get(shape.names[0])
            place = date_text(shape.value) if info and info.kind == "date" else short(shape.value, 6)
            return f"{outcome} jumps where {names[0]} passes about {place}"
        case "interaction":
            return f"how {outcome} changes with {names[0]} depends on {names[1]}"
        case "intercept":
            return f"{outcome} does not pass through zero, as a model with no intercept assumes"
    return f"{outcome} curves away from the fit as the fitted value grows"


def curve(say: Phrases) -> Told:
    """A missed shape."""
    found = "; ".join(shape_phrase(say, shape) for shape in say.evidence.details if shape.kind != "codes")
    share = say.evidence.sizes["share"]
    size = f"That accounts for {percent(share, int(share < 0.1))} of the residual variance"
    if say.scale:
        size = f"The fitted {say.scale} is typically off by {say.size('miss')}"
    if say.verdict == "problem":
        harm = f"{size}, so the coefficients misdescribe the relationship."
        if say.evidence.move:
            moved = say.moved(say.evidence.move._replace(approximate=True))
            harm = f"{size}. That is little, but once it is allowed for, {moved}."
        return Told(sentences(f"The model misses a pattern: {found}.", harm))
    stands = "The coefficients stand as average trends, but predictions at the edges of the data may be off."
    return Told(f"The model misses a slight pattern: {found}. {size}. {stands}", "a slight pattern is missed")


def omitted(say: Phrases) -> Told:
    """An unused column that explains the residuals."""
    evidence, move = say.evidence, say.evidence.move
    name, share, others = evidence.columns[0], evidence.sizes["share"], evidence.detail("others")
    measure = "deviance" if say.scale else "variance"
    found = f"The unused column {name} accounts for {percent(share, int(share < 0.1))} of the residual {measure}."
    effect = "With it, some of the present coefficients would have no estimate." if evidence.detail("aliases") else ""
    if move is not None:
        effect = f"With it, {say.moved(move)}." if move.shift >= 1 else "With it, no slope moves materially."
    if say.verdict == "minor":
        closing = "Whether it belongs depends on your question."
        return Told(sentences(found, effect, closing), f"{name} would sharpen the fit")
    mixed = (
        "The model pools groups that differ greatly, and counts their differences as noise."
        if say.verdict == "problem"
        else ""
    )
    more = f"Slopes also move with {listed(others.names, most=3)}." if others and others.names else ""
    closing = (
        "Whether it belongs depends on your question: it does if you want to compare rows that are alike in it, "
        f"and not if it is another measure of {say.outcome}, or results from it or from a predictor."
    )
    return Told(sentences(found, mixed, effect, closing, more), question=f"Should the model adjust for {name}?")


def omitted_groups(say: Phrases) -> Told:
    """Groups whose levels go with a predictor."""
    name, move = say.evidence.columns[0], say.evidence.move
    assert move is not None
    message = (
        f"The fit mixes comparisons between the groups of {name} with those within them, and the two disagree. "
        f"Within the groups alone, {say.moved(move)}. Something else that differs from one {name} to another may go "
        "with the predictor, which clustered errors do not mend. Whether to set that aside depends on your question."
    )
    return Told(message, question=f"Should each {name} be compared only with itself?")


def exposure(say: Phrases) -> Told:
    """An unused column to which the counts are in proportion."""
    name, sizes = say.evidence.columns[0], say.evidence.sizes
    found = (
        f"The counts are nearly in proportion to the unused column {name} (to its power {say.size('power')}), which "
        f"accounts for {percent(sizes['share'], 0)} of the residual deviance. If it measures the exposure, such as the "
        "time or the number at risk, the present coefficients mix differences in exposure with those in the rate. "
        "If it is only another count of the same kind, leave it out."
    )
    unexposed = f"Rows where {name} is 0 say nothing about a rate." if sizes["unexposed"] else ""
    return Told(sentences(found, unexposed), question=f"Is {name} the exposure of these counts?")


def overlap(say: Phrases) -> Told:
    """Predictors that overlap, and any effect that this hides."""
    parts, members = list[str](), tuple[str, ...]()
    for kind, terms, value in say.evidence.details:
        names = tuple(map(say.name, terms))
        if kind == "overlap":
            members = names
            subject = (
                f"predictors {listed(names)} overlap" if names[1:] else f"predictor {names[0]} overlaps the others"
            )
            parts.append(
                f"The {subject}, which makes the interval of {names[0]} {number(value**0.5, 2)} times as wide "
                f"(variance inflation {number(value, 2)})."
            )
            continue
        lead, clear = (
            f"Together they have a clear effect ({p_clause(value)}), but these data cannot say",
            [name for name in members if name not in names],
        )
        if not clear:
            parts.append(f"{lead} how it is shared among them.")
        else:
            parts.append(f"{lead} what part {listed(names)} {'have' if names[1:] else 'has'} in it.")
            parts.append(f"Despite the overlap, {listed(clear)} {'each show' if clear[1:] else 'shows'} an effect.")
    if say.verdict == "minor":
        closing = "The intervals allow for that, and no joint effect is hidden."
        return Told(sentences(*parts, closing), "some predictors overlap")
    stand = "other coefficients and the predictions" if say.evidence.sizes["others"] else "predictions"
    closing = f"The {stand} stand. Test or combine such terms together; leaving one out changes what the others mean."
    return Told(sentences(*parts, closing))


def aliased(say: Phrases) -> Told:
    """Terms with no estimate."""
    terms = listed(map(say.name, say.evidence.details[0].names))
    return Told(
        f"Some or all of {terms} follows exactly from the other terms, and has no "
        "estimate. The coefficients of those terms carry its effect too; the predictions stand.",
        "a term is aliased",
    )


def events_held(say: Phrases) -> str:
    """``The data hold 12 events for 3 coefficients``."""
    sizes = say.evidence.sizes
    count = (
        counted(round(sizes["events"]), "event")
        if "events" in sizes
        else counted(round(sizes["non_events"]), "non-event")
    )
    return f"The data hold {count} for {counted(int(sizes['slopes']), 'coefficient')}"


def few_events(say: Phrases) -> Told:
    """Too few events for the number of slopes."""
    bias, found = say.evidence.sizes["bias"], events_held(say)
    found += f", or {short(1 / say.evidence.sizes['slopes_per_event'], 2)} each."
    if say.verdict == "minor":
        closing = "The bias is small, but the fit will look better here than on new data."
        return Told(sentences(found, closing), "few for the number of terms")
    biased = f": {say.coefficient(say.evidence.slope)} is biased by about {number(bias, 1)} of its standard error"
    return Told(
        f"{found} With so few, coefficients tend to be exaggerated and their intervals are unreliable"
        f"{biased if NOTABLE_BIAS <= bias < 1 else ''}. More data are needed, or fewer terms chosen without looking "
        "at the outcome."
    )


def penalised_events(say: Phrases) -> Told:
    """Few events, in a fit that removes their bias."""
    closing = (
        "The penalty removes most of the bias that so few give, but the fit will look better here than on new data."
    )
    return Told(f"{events_held(say)}. {closing}", "few for the number of terms")


def thin_slope(say: Phrases) -> Told:
    """Too few events for one slope."""
    bias = f"which tends to be exaggerated by about {number(say.evidence.sizes['bias'], 1)} of its standard error"
    return Told(
        f"{events_held(say)}. That is little information for {say.coefficient(say.evidence.slope)}, {bias}.",
        "few for one coefficient",
    )


def certain_level(say: Phrases) -> Told:
    """Levels in which the outcome never varies."""
    levels = listed(" = ".join(level.names) for level in say.evidence.details)
    message = f"The outcome never varies where {levels}, so there is no coefficient for that. The others stand."
    return Told(message, "a level has no estimate")

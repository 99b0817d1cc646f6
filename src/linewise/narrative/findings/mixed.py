"""Findings that only a mixed model has."""

from linewise.core.numbers import correlation, p_clause, percent, to_precision
from linewise.core.words import listed
from linewise.narrative.findings.phrases import Phrases, Told, capital, sentences


def _intervals(say: Phrases) -> str:
    """What a fault does to the intervals."""
    if say.verdict == "minor":
        return "The coefficients' intervals stand all the same."
    return f"{'So' if say.verdict == 'problem' else 'If so,'} {say.wrong_interval}."


def _no_clusters(say: Phrases) -> str:
    """Why least squares is not offered, where it was tried."""
    move = say.evidence.move
    return f"Least squares with clusters is no remedy here: under it {say.moved(move)}." if move else ""


def missing_term(say: Phrases) -> Told:
    """A slope that varies among the groups, or further groups."""
    (group, slope), test = say.evidence.details[0].names, p_clause(say.evidence.sizes["p"])
    if say.verdict == "unknown":
        question = f"Does the effect of {slope} differ from one {group} to another?"
        sign = "it does, and the model takes it as the same in all" if slope else "they are"
        message = f"There is some sign that {sign} ({test}). {_intervals(say)}"
        return Told(message, question=question if slope else f"Are rows with the same {group} related?")
    if slope:
        found = (
            f"The effect of {slope} varies among the groups of {group} ({test}), but the model takes it as the same."
        )
        return Told(f"{found} {_intervals(say)}", f"the effect of {slope} varies with {group}")
    found = f"Rows with the same {group} are alike, beyond what the model's groups explain ({test})."
    return Told(f"{found} {_intervals(say)}", f"rows with the same {group} are alike")


def serial(say: Phrases) -> Told:
    """Neighbours within a group that are alike."""
    found = (
        f"Within each {say.evidence.details[0].names[0]}, neighbouring rows are more alike than distant ones: their "
        f"residuals correlate by about {correlation(say.evidence.sizes['correlation'])} more than the model expects."
    )
    if say.verdict == "unknown":
        return Told(f"{found} The groups are too few, or crossed, to tell what that does to the intervals.")
    return Told(sentences(found, _intervals(say), _no_clusters(say)), "neighbouring rows of a group are alike")


def spread(say: Phrases) -> Told:
    """Unequal variance within the groups."""
    along = listed(map(say.name, say.evidence.columns)) or "the fitted value"
    found = f"The scatter within the groups differs with {along}, by a factor of about {say.size('contrast')}."
    limits = "Prediction limits are too narrow in some places and too wide in others."
    return Told(sentences(found, _intervals(say), limits, _no_clusters(say)), f"the scatter differs with {along}")


def confounded(say: Phrases) -> Told:
    """Groups whose levels go with a predictor."""
    evidence, move = say.evidence, say.evidence.move
    assert move is not None
    group, name = evidence.details[0].names[0], say.name(say.result.fit.coefficient_names[move.place])
    before, after = (to_precision(value, move.error, 2) for value in (move.before, move.after))
    found = f"The levels of the groups of {group} go with their average of {name} ({p_clause(evidence.p_value)})"
    gist = f"the groups' levels go with {name}"
    if "dropout_shift" in evidence.sizes:
        message = (
            f"{found}, but some are followed for longer than others. If groups drop out because of outcomes that were "
            f"recorded, the model allows for it, and the coefficient of {before} stands. If their levels decide how "
            f"many rows they have, it is nearer {after}, as with that average among the predictors."
        )
        return Told(message, gist, f"Why do some groups of {group} have fewer rows than others?")
    message = (
        f"{found}, which the model rules out. So its coefficient, {before}, mixes a comparison between groups with "
        f"one within them; within them alone it is {after}."
    )
    way = "" if evidence.remedy else "To separate the two, add that average to the data and to the formula."
    return Told(sentences(message, way), gist)


def far_group(say: Phrases) -> Told:
    """A group whose effect stands out."""
    group, move = " ".join(say.evidence.details[0].names), say.evidence.move
    effect = "it swells the groups' variance. Fit the model without it to see what else depends on it."
    if move is not None and say.verdict == "unknown":
        effect = f"without it, {say.moved(move)}."
    elif move is not None:
        effect = "it swells the groups' variance, but leaving it out would move no coefficient far."
    message = f"The effect of {group} lies farther from the others than a normal curve allows. {capital(effect)}"
    return Told(message, f"{group} stands apart", f"Does {group} belong with the others?")


def curve_between(say: Phrases) -> Told:
    """A curve along a property of the groups."""
    name, share = say.name(say.evidence.columns[0]), percent(say.evidence.sizes["share"], 0)
    message = f"The groups' levels bend along {name}: a curve accounts for about {share} of how they differ."
    return Told(message, f"a slight curve along {name}")

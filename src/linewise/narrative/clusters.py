"""Clusters in words, for one way of clustering or two."""

from linewise.inference.result import Result


def clustered_by(result: Result) -> str:
    """``clustered by firm``, or ``clustered two ways, by firm and by year``."""
    first, *second = result.fit.spec.clusters
    return f"clustered two ways, by {first} and by {second[0]}" if second else f"clustered by {first}"


def cluster_counts(result: Result) -> str:
    """``500``, or ``500 and 10``."""
    return " and ".join(f"{count:,}" for count in result.covariance.cluster_counts)


def within_clusters(result: Result) -> str:
    """``within each firm and within each year (500 and 10 clusters)``."""
    ways = " and ".join(f"within each {name}" for name in result.fit.spec.clusters)
    return f"{ways} ({cluster_counts(result)} clusters)"

"""Moved. This name goes once nothing imports it."""

from linewise.narrative.phrases.sampling import cluster_counts, clustered_by, within_clusters

__all__ = ["cluster_counts", "clustered_by", "within_clusters"]

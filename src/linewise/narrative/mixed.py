"""Moved. This name goes once nothing imports it."""

from linewise.narrative.kinds.mixed import RandomTerms, component_label, group_counts, group_name, lost_groups_notice

__all__ = ["RandomTerms", "component_label", "group_counts", "group_name", "lost_groups_notice"]

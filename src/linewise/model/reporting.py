"""A model in sentences, figures and documents."""

from linewise.model.base import ModelBase


class ReportMethods(ModelBase):
    """A model in sentences, figures and documents."""

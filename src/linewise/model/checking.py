"""Whether a model can be trusted."""

from linewise.model.base import ModelBase


class CheckMethods(ModelBase):
    """Whether a model can be trusted."""

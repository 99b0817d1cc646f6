"""The sentences of each kind of model, behind ``narrative.features``."""

"""Figures, drawn from values that the layers below computed. Nothing here touches pyplot or global settings."""

"""A model in sentences, made from values that the layers below computed."""

"""The numbers behind the sentences and figures of one kind of model."""

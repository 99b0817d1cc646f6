"""What each kind of model changes in the report, behind ``documents.amendment``."""

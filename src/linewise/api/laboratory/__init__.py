"""A laboratory's two questions, each answered as one short document."""

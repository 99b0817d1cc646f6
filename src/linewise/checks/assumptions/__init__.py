"""The checks. Each turns a diagnosis into evidence."""

"""One file per assumption. Each turns a diagnosis into evidence."""

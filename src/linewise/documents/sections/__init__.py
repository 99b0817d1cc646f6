"""Results as documents: printouts, tables and the parts of a report."""

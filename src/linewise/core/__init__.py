"""What every layer speaks: errors, notices, options, tables, documents and number formats."""

"""The cells of a workbook's sheets, as a person who opens it sees them."""

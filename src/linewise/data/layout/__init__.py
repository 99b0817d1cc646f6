"""Where the table stands in a file or sheet: its header, and what lies above, among and below its rows."""

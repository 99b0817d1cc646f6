"""The sections of the page's tabs. Each is a function from the state and its own settings to blocks."""

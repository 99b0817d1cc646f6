"""One module per command, each with a function `command`. They import the library only when run."""

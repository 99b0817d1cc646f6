"""The commands, each a function of its own name. `--help` imports them all, so none may load NumPy on import."""

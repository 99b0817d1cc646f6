"""Run the command as ``python -m linewise``."""

from linewise.cli.app import entry

if __name__ == "__main__":
    entry()

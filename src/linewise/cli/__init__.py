"""The `linewise` command: a front end over the public interface."""

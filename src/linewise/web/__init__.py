"""The local web page: a thin front end over the public interface."""

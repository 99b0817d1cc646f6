"""Whether a fit can be trusted: one file per assumption, each giving a `Finding`."""

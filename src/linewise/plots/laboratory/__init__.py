"""The figures of ``agreement`` and ``calibrate``."""

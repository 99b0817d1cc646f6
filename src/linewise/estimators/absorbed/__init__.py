"""Models with an effect for each group, which is absorbed and gets no coefficient: `y ~ x | firm + year`."""

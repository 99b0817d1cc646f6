"""The numbers of a laboratory: how two methods agree, and how far a standard curve serves."""

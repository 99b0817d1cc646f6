"""Files and frames as chunks that can be read again, with map and merge over them."""

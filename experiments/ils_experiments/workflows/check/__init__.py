"""`ils check`."""

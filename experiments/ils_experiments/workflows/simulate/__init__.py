"""`ils simulate`."""

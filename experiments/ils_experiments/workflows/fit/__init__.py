"""`ils fit`."""

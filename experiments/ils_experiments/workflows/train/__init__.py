"""`ils train`."""

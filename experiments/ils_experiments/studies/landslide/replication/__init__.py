"""`ils replicate landslide`."""

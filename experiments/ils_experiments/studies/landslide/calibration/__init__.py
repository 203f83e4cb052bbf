"""`ils calibrate`."""

"""`ils compare`."""

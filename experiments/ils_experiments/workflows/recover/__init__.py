"""`ils recover`."""

"""A package for each command. None imports another."""

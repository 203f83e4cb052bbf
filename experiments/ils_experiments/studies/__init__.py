"""The two published studies."""

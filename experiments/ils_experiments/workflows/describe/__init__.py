"""`ils describe`: behaviour before models."""

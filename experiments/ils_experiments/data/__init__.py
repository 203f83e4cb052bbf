"""People's trials: files become a Dataset."""

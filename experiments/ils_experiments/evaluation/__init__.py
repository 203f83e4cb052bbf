"""Playing episodes, and scoring what was played."""

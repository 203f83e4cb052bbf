"""What workflows hand back: results, reports, and the places they are written to."""

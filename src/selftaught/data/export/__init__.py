"""Writing samples out again, by class."""

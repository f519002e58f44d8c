"""A person's judgements: finding their samples, and merging them with files."""

"""What every layer shares: validation, the unlabeled marker, threads and progress."""

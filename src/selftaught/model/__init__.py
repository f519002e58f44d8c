"""From views and labels to guesses: indexes, base learners, the ensemble, and what to ask."""

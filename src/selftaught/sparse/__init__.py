"""The sparse coder, and dictionary learning."""

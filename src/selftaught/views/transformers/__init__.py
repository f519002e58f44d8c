"""The transformers that views are built on, and that users may use alone."""

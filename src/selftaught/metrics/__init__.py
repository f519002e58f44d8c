"""Measures of codes and of predictions."""

"""Rows of numbers, dense or sparse."""

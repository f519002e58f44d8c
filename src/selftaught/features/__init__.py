"""Transformers: samples in, codes out."""

"""Classifiers: samples and a few labels in, labels out."""

"""Sparse coding: arrays in, certified codes out."""

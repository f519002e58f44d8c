"""Neighbours, graphs and Poisson solves."""

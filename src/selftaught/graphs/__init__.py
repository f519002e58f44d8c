"""Neighbours, the graphs that join them, and spreading values along those."""

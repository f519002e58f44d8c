"""The door: `Sorter`, and the jobs of the commands and the app."""

"""Sounds: files of them, whole or cut into windows."""

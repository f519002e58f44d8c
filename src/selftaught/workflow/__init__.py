"""The jobs behind the commands, over files and run folders."""

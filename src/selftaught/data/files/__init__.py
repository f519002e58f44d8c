"""The containers that samples of any kind come in: folders, zips, arrays and tables' files."""

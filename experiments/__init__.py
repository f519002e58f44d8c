"""The papers' tables and the accuracy tables, through the public API only."""

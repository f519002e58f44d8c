"""The default networks, and fetching them with consent."""

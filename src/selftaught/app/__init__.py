"""The local app: a page in the browser, and the server behind it."""

"""Mixed tables: what each column holds, and their rows as samples."""

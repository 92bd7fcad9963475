"""Results as text, tables, CSV, JSON and HTML."""

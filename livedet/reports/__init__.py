"""Self-contained HTML pages, with their plots."""

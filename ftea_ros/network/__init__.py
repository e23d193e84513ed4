"""The two-stream networks, and their weights."""

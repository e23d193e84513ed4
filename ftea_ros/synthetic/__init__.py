"""Generated RGB-D scenes with exact labels."""

"""Where results go: pictures and files."""

"""Training on labelled frame folders."""

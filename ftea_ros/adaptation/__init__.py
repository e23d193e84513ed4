"""Tuning BatchNorm to a camera between frames, without labels."""

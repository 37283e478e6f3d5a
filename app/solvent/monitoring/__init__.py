"""Drift and back-tests, of stored decisions or of a file."""

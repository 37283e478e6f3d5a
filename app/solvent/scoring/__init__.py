"""Scoring from a bundle. Nothing here imports a learning library."""

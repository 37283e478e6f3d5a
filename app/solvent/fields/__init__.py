"""The schema: what a valid value is, and how it becomes a number."""

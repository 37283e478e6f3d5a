"""The audit trail, keys and jobs, on SQLite or PostgreSQL.

The trail is one table of sealed entries in one order. `trail.add` appends one of any kind, and
`search` finds it again. One that has a `subject` is about borrowers, and goes when they are purged.
"""

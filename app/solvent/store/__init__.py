"""Decisions, keys and other records, on SQLite or PostgreSQL.

Each module declares its own tables on `database.metadata`. One that keeps anything about a
borrower also has a function `erase`, which `purging` calls.
"""

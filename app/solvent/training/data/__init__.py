"""From a table to labelled rows: the source, the target, fields, screening and splits."""

"""The audit trail: decisions as they are written, found and replayed."""

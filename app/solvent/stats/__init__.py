"""Validation statistics. One that is undefined on the data raises `NotEvaluableError`."""

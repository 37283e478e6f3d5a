"""The validation report's page and charts."""

"""Self-contained HTML pages and their charts."""

REPORT = "report.html"
"""The name of a version's validation report, among its files in MLflow."""
PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
}
"""A report is read back from MLflow, where others can write, so a browser must run none of it."""

"""What would move one entity across the boundary, and what shocks do to a portfolio."""

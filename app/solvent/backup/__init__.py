"""One file that holds the database, the models and the seal's secret, and the way back from it."""

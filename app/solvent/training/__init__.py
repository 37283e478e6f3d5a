"""From a recipe and a file to a bundle."""

"""What a validator needs to know of a model, as numbers, and the findings drawn from them."""

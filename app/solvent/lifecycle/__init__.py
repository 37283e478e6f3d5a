"""What happens to a model once it is fitted: it is compared, registered and promoted."""

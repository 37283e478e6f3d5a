"""What a running service holds: live models, micro-batches, the shadow and worker processes."""

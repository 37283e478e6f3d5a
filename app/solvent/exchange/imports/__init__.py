"""Models that were fitted elsewhere, read as data: nothing is unpickled."""

"""What both the command line and the service do."""

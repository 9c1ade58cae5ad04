"""What users touch: the command line, the demo, and the service that they share."""

"""A model's review of the computed remediations."""

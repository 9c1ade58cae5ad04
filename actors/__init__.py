"""Ray actors, and starting the cluster that hosts them."""

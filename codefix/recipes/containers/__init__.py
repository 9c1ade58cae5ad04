"""Recipes for Dockerfiles, Compose and Kubernetes."""

"""Requests to GitHub and its Apps' tokens, which both git and publishing need."""

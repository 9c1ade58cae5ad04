"""Remediations and campaigns as files for people, spreadsheets and other tools."""

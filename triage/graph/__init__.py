"""Reads findings from a RedAmon graph: on a Neo4j server, or in a project export."""

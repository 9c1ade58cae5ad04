"""The frozen records that pass between the parts of CypherFix and into its store."""

"""These tests cover the scan of a project's files and code."""

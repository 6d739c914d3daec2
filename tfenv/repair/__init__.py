"""Curing an environment that tfenv did not make."""

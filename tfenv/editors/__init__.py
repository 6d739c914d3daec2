"""Making an environment known to conda, Jupyter and editors."""

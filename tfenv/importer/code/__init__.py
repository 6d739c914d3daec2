"""This package reads a project's Python files and notebooks, and never runs them.

Enter at `scan.scan_code`. The records are in `model`.
"""

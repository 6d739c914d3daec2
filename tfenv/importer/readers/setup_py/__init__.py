"""This package reads a setup.py from its syntax tree. No part of the script is ever run.

Enter at `reader.read_setup_py`. `statements` and `expressions` follow the script as far as its values can be
known, with the `operations` that are safe to work out. `conditions` turns a test of the system or of Python
into a marker, and `values` has the records for what cannot be known exactly.
"""

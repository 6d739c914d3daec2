"""This package reads a project's Python files and notebooks, and never runs them.

Enter at `scan.scan_code`. The records that it returns are in `model`.

1. `one_file` parses each file. `magics` first makes a notebook's cell plain Python. In a large project,
   `workers` shares the files among processes, and `outline` parses only some of the `segments` of each.
2. `statements` and `expressions` go through the syntax tree, and collect the file's `uses`. They ask
   `aliases` what a variable stands for, and `guards` whether code handles several releases.
3. `own_modules` tells the project's own modules from outside ones.
"""

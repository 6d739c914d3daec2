"""This package implements `--from`: it turns an old project's list of packages into a `Request`.

It changes as few of the project's lines as it can, gives a reason for each change, and never runs the
project's code. Enter at `import_project.import_project`, which works offline in these steps:

1. `readers/` finds the project's file and reads it, with `syntax/` parsing each line into a `Dependency`.
2. `stated_versions` works out which TensorFlow, Python and CUDA the project asks for.
3. `normalize` drops, renames and merges lines in the ways that hold for any TensorFlow.
4. `choose_versions` picks the TensorFlow and Python that need the fewest changes.
5. `adjust_pins` relaxes the pins that are known not to work with them.
6. `version_changes` explains what became of the lines that name TensorFlow and Python.

Before locking, `check_pins` also tries the pins online: against the index's files in
`available_wheels`, and against the resolver in `conflicts`.

Three modules serve other commands: `requirement_files` reads a file for `add -r`, `right_names` knows
the names that people often get wrong, and `own_versions` reads a package's versions for `init --pyproject`.

The records are in `dependency` and `model`. `rules` loads `recipes/imports.toml`, and `display` makes a line
of the project safe to print.
"""

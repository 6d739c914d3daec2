"""This package implements `--from`: it turns a project's folder, or one of its files, into a `Request`.

It changes as few of the project's lines as it can, gives a reason for each change, and never runs the
project's code. Enter at `import_project.import_project`, which works offline in these steps:

1. `evidence/` gathers what the project shows, and weighs what that says of TensorFlow. It gets the files
   from `project_files`, the lists of packages from `readers/` and `syntax/`, and the code's names and
   imports from `code/`. `stated_versions` and `project_python` find the versions that the lists ask for.
2. `choose_packages` lists the packages. `conda_lines` keeps conda's, `normalize` drops, renames and merges
   lines, and `unlisted_imports` adds what only the code shows. `private_names` keeps the private
   packages of the other files away from the public index.
3. `choose_release` and `choose_versions` pick the TensorFlow and Python that need the fewest changes, and
   `project_date` the day for the unpinned packages. `adjust_pins` relaxes the pins that cannot work.
4. `version_changes`, `notices` and `refusals` explain the result.

Before locking, `check_conda` and `check_pins` also try the lines online.

Three modules serve other commands: `requirement_files` reads a file for `add -r`, `right_names` knows
the names that people often get wrong, and `own_versions` reads a package's versions for `init --pyproject`.

The records are in `dependency`, `place` and `model`. `rules` loads `recipes/imports.toml`, and `display`
makes a line of the project safe to print.
"""

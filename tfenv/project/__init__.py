"""This package reads and writes `tfenv.toml`, the file in which a project says what it needs.

Enter it at `file.find_project()`.

- `file` finds the file and reads it into a `model.Project`, and `keys` validates each of its keys.
- `editing` adds packages to an existing file, and `template` gives the text of a new one.
"""

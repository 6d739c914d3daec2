"""This package finds a project's list of packages and reads it. Nothing in a project is ever run.

Enter at `discovery.read_project`. It picks a file in a folder, and `dispatch` picks that file's reader:
`requirements_txt`, `environment_yml`, `pyproject_toml`, `pipfile`, `setup_cfg` or `locks`. `documents` has
the helpers that the readers share. `indexes` and `local_lines` leave private and local names out.

To read another kind of file, write a module that yields a `Dependency` for each of its lines, call it from
`dispatch`, and add the file's name to `discovery`.
"""

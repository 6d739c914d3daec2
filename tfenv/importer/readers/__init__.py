"""This package finds the files that say what a project needs, and reads them. Nothing in them is ever run.

Enter at `discovery.read_project_files`. `file_names` picks the files in a folder, and `dispatch` picks each
file's reader:

- Locks: `locks`, `uv_lock`, `poetry_lock` and `pipfile_lock`. `lock_graph` finds what each system needs.
- Lists: `requirements_txt`, `environment_yml`, `pyproject_toml`, `pipfile`, `setup_cfg` and `setup_py`.
- Scripts and pages: `dockerfile`, `ci_files`, `tox_ini`, `readme` and `notebook`. They share `install_lines`.
  `statements` reads a page's sentences, and `version_ranges` joins several versions into one range.

`documents` and `includes` have the helpers that the readers share. `indexes` and `local_lines` leave private
and local names out.

To read another kind of file, write a module that yields a `Dependency` for each of its lines, call it from
`dispatch`, and add the file's name to `file_names`.
"""

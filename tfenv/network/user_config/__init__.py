"""This package reads the network settings that the user has made for pip, uv and conda.

Each tool has a module with one function, such as `pip.read_pip_config()`, that returns a `ToolConfig`.
`values` converts the untyped values in their files, and `locations` knows where such files are kept.
`layers` tells which file or variable a setting comes from, and `conda_files` reads conda's many files.

Only addresses on the network are taken. A local index, `find-links` or a constraints file would make a
lock that works on this machine alone.
"""

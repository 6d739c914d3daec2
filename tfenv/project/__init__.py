"""This package reads and edits the file in which a project says what it needs.

That file is `tfenv.toml`, or a `pyproject.toml` that has `[tool.tfenv]`. Enter at `file.find_project()`.

Reading:
    file              finds the file, and reads it into a `model.Project`
    keys              validates tfenv's own keys, which are the same in both kinds of file
    standard_tables   reads `[project]` and `[dependency-groups]`
    versions          finds the TensorFlow and the Python that those tables state
    local_packages    reads the folder of an editable package, and runs nothing in it
    sources           reads where each dependency comes from, such as `[tool.uv.sources]`
    indexes           reads the indexes that the file names, and tells which of them tfenv asks
    local_names       keeps the names of local and private packages away from the index

Writing:
    editing           applies a `ProjectEdit`, with the help of `removing` and `version_edits`
    layout            says where each list lies in the two kinds of file
    editable_document changes keys and lists in place, and keeps the comments
    template          gives the text of a new file
"""

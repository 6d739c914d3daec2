"""This package writes one platform's lock in a format that other tools install without tfenv.

Enter at `formats`: `find_format` picks a `Format`, and its `render` turns an `ExportInput` into text.

- `requirements_txt`, `conda_files`, `dockerfile`, `apptainer` and `lmod` each render their formats.
- `container_steps` has the shell commands that both kinds of container run.
- `packages` selects and orders a lock's packages, and writes pip's line for one.
- `local_folders` writes pip's option for an editable package.
- `layout` has the comment that starts every file.
- `escaping` checks what goes into a file. A lock may be a stranger's, and other programs run these files.

To add a format, write a function that renders an `ExportInput`, and list it in `formats.FORMATS`.
"""

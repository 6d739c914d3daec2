"""This package holds the plumbing that the stages share. It knows nothing of TensorFlow's releases.

- `text` turns bytes into text, and `documents` reads TOML and YAML.
- `files` writes and deletes safely, and `paths` says where tfenv keeps things.
- `microsoft_store` says which paths Windows redirects for a Python from that store.
- `mounts` says what is mounted inside a folder, and whether programs may run there.
- `claims` keeps `cache clean` away from what another run is using.
- `unpack` reads archives, with `bzip2`, `zip_members` and `member_writer`.
- `unpack_stream` reads one from a `growing_file`, which is still being downloaded.
- `wheel_records` spells the rows of a wheel's RECORD, and `pth_files` a folder for a `.pth` file.
- `copying` copies and clones files.
- `process` runs child processes, `git` runs git, and `workers` runs threads.
- `program_search` finds the program that a user's command starts.
- `requirement_lines` and `markers` deal with requirements such as `numpy<2; os_name == "nt"`.
- `module_names` compares dotted names such as `keras.layers`.
- `spellings` rewrites typed versions and platforms, such as `py39`, in the standard spelling.
- `words` joins names for a message, and finds the name that a typing mistake meant.
"""

"""This package turns a lock into the files of an environment, by linking them from the cache.

Enter at `installer.install`, or at `prefetch.prefetch` to fill the cache for a later install.

- `cache_filling`: the slow part of an install, which does not touch the environment.
- `early_compiling` and `scratch_python`: compile bytecode during the download, with a Python of their own.
- `layout`: where things go in an environment.
- `python`: sets up the interpreter.
- `conda` and `conda_child`: link conda packages, with rattler.
- `conda_setup`: runs the few commands that finish the install of a conda package.
- `wheels`, `wheel_source` and `wheel_destination`: link wheels, with the `installer` library.
- `containment`: refuses a package that would write outside its environment.
- `conda_contents`: reads where a conda package will put its files.
- `overlaps`: warns of two wheels that write different content to one path.
- `renaming`: records `tensorflow-cpu` as `tensorflow`, so that pip and uv see one TensorFlow.
- `local_packages`: installs the user's own folders as editable, with uv.
- `editable_paths`: makes their `.pth` files safe for Python to read on Windows.
- `installed_paths`: where bytecode and the files of conda packages go.
- `linking`: clones, copies or hard-links each file.
- `constraints`: makes a later pip or conda keep the versions that TensorFlow needs.
- `space`, `prefix_checks`, `windows_paths` and `in_use`: checks to run before an environment is changed.
- `installed_packages`: reads the records of pip and conda, in any environment.
- `recorded_files` and `changed_files`: find the files that are no longer as those records say.
- `unfinished`: finds the user's files in an environment whose install was interrupted.
- `editables`: finds the editable packages that an environment holds.
- `inventory`: sums up what one of tfenv's environments holds, to compare it with its lock.
"""

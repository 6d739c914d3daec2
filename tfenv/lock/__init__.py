"""This package turns plans into a lock, stores it in a standard format, and says when it is out of date.

Enter at `solve.solve` to make a lock, and at `storage.read_lock` and `storage.write_lock` for its file.

- `model` holds a lock in memory. `solving/` chooses its packages, and `formats/` holds the two file formats.
- `building/` runs the build scripts of source packages, with the tools of their time.
- `conda_specs` reads the conda packages that a user asks for.
- `staleness` compares a lock with a request, and `changes` compares two locks.
- `known_faults` checks an old lock against today's data, `update_advice` names the command that fixes it,
  and `relocking` solves it again.
- `system_needs` says which glibc or macOS a lock's packages need.
- `merge_conflicts` saves the versions from a lock that git could not merge.
- `solver_files` makes `cache clean` wait for a run that is solving.
- `mirrors` finds a locked file on this machine's mirror.
- `held_downloads` keeps the files that a solve had to download, for the install that follows.

In names, a `lock` is a whole file, and `locked` is one platform's part of it.
"""

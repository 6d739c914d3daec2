"""This package keeps downloaded packages, unpacked and compiled, for environments to link to.

Enter at `unpacked_packages.ensure_unpacked`, which gives the files of a lock's packages.
tfenv has a cache of its own since uv's holds no conda package, and uv has no command that only fills it.

- `entries`: where each package lies in the cache. A package's place there is its entry.
- `tree`: lists a cached folder's files in a seal, which later shows that they are unchanged.
- `restoring`: seals a folder again when a copy has lost only its dates.
- `sharing`: which files environments may share.
- `file_locks`: the locks that let several runs share one cache.
- `scratch`: gives a run a folder of its own in the cache, and deletes what killed runs left.
- `fetch`: downloads and unpacks many packages at once.
- `download_order`: which downloads start first.
- `download` and `transfer`: one download with its retries, and one request.
- `early_unpacking`: unpacks a large archive while it arrives.
- `source_builds`: builds source archives and git commits into wheels.
- `wheel_folders`: finds the special folders of an unpacked wheel.
- `bytecode`: compiles each package's modules once.
- `solved_locks`: keeps the locks that `--offline` uses in place of a solve.
- `contents` and `clean`: list what the cache holds, and delete it.
"""

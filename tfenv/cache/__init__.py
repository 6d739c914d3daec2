"""This package keeps downloaded packages, unpacked and compiled, for environments to link to.

Enter at `unpacked_packages.ensure_unpacked`, which gives the files of a lock's packages.

- `entries`: where each package lies in the cache.
- `tree`: the seal that shows a cached folder to be unchanged.
- `locking`: the locks that let several runs share one cache.
- `fetch`: downloads and unpacks many packages at once.
- `download` and `transfer`: one download with its retries, and one request.
- `unpack` and `bzip2`: read archives.
- `source_builds`: builds source archives and git commits into wheels.
- `wheel_folders`: finds the special folders of an unpacked wheel.
- `bytecode`: compiles each package's modules once.
- `solved_locks`: keeps the locks that `--offline` uses in place of a solve.
- `contents` and `clean`: list what the cache holds, and delete it.
"""

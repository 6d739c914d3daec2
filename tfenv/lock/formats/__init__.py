"""This package reads and writes `pylock.toml` and `conda-lock.yml`. Enter it through `tfenv.lock.storage`.

Each format has a reader and a writer, because only the writers need libraries that are slow to import.
`conda_import` keeps the slowest of those, conda-lock, out of the way.
`pylock_markers` and `conda_categories` say on which platforms and in which groups a package is.
`record`, with `small_wheel`, is what tfenv adds to both formats.
`fields` and `package_checks` refuse a damaged file.
"""

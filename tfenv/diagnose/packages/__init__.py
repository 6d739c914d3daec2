"""This package answers the questions about single packages that `verify` and `explain` share.

- `package_modules` finds a package's modules from its files, and the package that a file belongs to.
- `fitting_versions` and `other_releases` say which version of a package to name in a fix.
- `locked_versions` says which version an environment's lock has.
- `commands` spells the command that installs it.
- `import_recipe` reads what is known of importing particular packages, from `recipes/import-test.toml`.
"""

"""This package is the `packages` stage: it imports what the user asked for, and what their project imports.

Enter at `check_imports`, in `check`. It goes through these modules in turn:

- `targets` lists the modules to import, and says which of them the user's work depends on.
- `package_modules` finds a package's modules from its files, and the package that a file belongs to.
- `tfenv.probe.imports` imports them in a child process, and `outcome` holds the result for each.
- `findings` reports each failure, with a fix from `fixes`. That asks `fitting_versions` and
  `other_releases` which version to name, and `commands` how to install it.
- `recipe` reads the exceptions to these rules from `recipes/import-test.toml`.
"""

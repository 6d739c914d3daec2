"""This package is the `packages` stage: it imports what the user asked for, and what their project imports.

Enter at `check_imports`, in `check`. It goes through these modules in turn:

- `targets` lists the modules to import, and says which of them the user's work depends on.
- `tfenv.probe.imports` imports them in a child process, and `outcome` holds the result for each.
- `findings` reports each failure, with a fix from `fixes`.

`tfenv.diagnose.packages` knows the owner of each module, and the versions and commands that a fix names.
"""

"""This package runs the build scripts of source packages, for the lock stage and for the cache.

Enter at `source_project.SourceProject`, which gives a package's metadata or its wheel.

- `tool_choice` chooses the days whose build tools a package gets, and the tools that it does not declare.
- `environment` is the scratch virtual environment that holds those tools.
- `metadata` reads what a build gives, and repairs the requirements that only old tools accept.
"""

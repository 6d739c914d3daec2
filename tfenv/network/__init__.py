"""This package reaches the network in the way that the user has set up for pip, uv and conda.

Enter it at `settings.load_network_settings()`.

- `settings` holds the mirrors, proxies, logins and certificates that apply on this machine.
- `user_config` reads them from each tool's own files and variables.
- `session` is the HTTP session that obeys them, and `logins` finds the passwords that are kept elsewhere.
- `outages` remembers the mirrors that are down.
- `index_pages` reads a package's page on an index.
- `uv` and `rattler` run those two tools in child processes.
- `rattler_routes` sends rattler's requests through the `relay` where rattler cannot make them itself.
- `credentials` hides secrets in messages and removes them from addresses.
- `git_addresses` parses the git address of a project, and `git_clones` downloads that project.
- `urls` takes addresses apart.
"""

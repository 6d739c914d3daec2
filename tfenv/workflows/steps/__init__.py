"""These modules hold the steps that the jobs in `tfenv.workflows` are made of.

- `projects` finds the project that a command runs in, and `requests` combines it with the user's options.
  `old_projects` does that for `--from`.
- `environments` and `interpreters` find the environment that the user means.
- `team_locks` plans and solves a lock for each platform of a team, and `lock_files` says where they go.
- `resolved_lock` is the lock that one environment is built from, and `create_source` is where `create`
  gets it.
- `destination` chooses the folder of a new environment, and `building` fills it.
- `user_additions` protects what the user has put into an environment.
- `lock_changes` compares a project's old locks with its new ones.
- `changes/` changes a project's file, its locks and its environment together.
- `package_names` corrects a wrong name such as `cv2`, and `listed_packages` finds a package by its name.
- `breaking_changes` warns of what breaks between two releases, and `version_limits` says what holds a
  package back.
- `warnings` tells the user what is known to be wrong with a lock.
"""

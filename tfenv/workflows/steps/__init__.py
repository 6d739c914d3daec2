"""These modules hold the steps that the jobs in `tfenv.workflows` are made of.

- `projects` finds the project that a command runs in, and `requests` combines it with the user's options.
  `old_projects` does that for `--from`, and `own_versions` for `init --pyproject`.
- `git_projects` clones the project if `--from` is a git address, and `project_code` keeps an environment's
  knowledge of that project's code.
- `origins` says who chose each value of a request.
- `environments` and `interpreters` find the environment that the user means, and its project.
- `team_locks` plans and solves a lock for each platform of a team, and `lock_files` says where they go.
- `current_locks` tells whether a project's lock answers a request, and `locked_plans` shows one as a plan.
- `resolved_lock` is the lock that one environment is built from. `groups` chooses its groups,
  `added_packages` holds what was added to that environment alone, and `cpu_form` leaves the GPU out.
- `create_source` defines where `create` gets that lock, and `choose_source` picks one of those sources.
- `destination` chooses the folder of a new environment, `old_environment` deals with the one that is there,
  `announcements` says what will be downloaded, and `building` fills the folder.
- `up_to_date` warns of an environment that is behind its project, and `project_changes` finds the reason.
- `user_additions` protects what the user has put into an environment, and `user_edits` carries the files
  that they changed through a rebuild.
- `lock_changes` compares a project's old locks with its new ones.
- `changes/` changes a project's file, its locks and its environment together.
- `package_names` corrects a wrong name such as `cv2`, and `listed_packages` finds a package by its name.
- `breaking_changes` warns of what breaks between two releases, and `version_limits` says what holds a
  package back.
- `warnings` tells the user what is known to be wrong with a lock.
"""

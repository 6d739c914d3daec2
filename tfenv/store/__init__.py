"""This package keeps track of the environments that tfenv made, and changes their folders safely.

Enter it here: `store.find_environment("thesis")`. To change an environment, enter `exclusive_access`, and
inside that use `claim_folder`, `replace_environment` or `delete_environment`. A kill at any moment loses
nothing, because the next command undoes what was left half done.

- `environment` is the layout of one environment's folder, and `record` what it stores about itself.
- `names` validates names, and `paths` says where a named environment lies.
- `registry` lists the folders that may hold an environment, and `lookup` finds one.
- `project_environments` finds a project's environments, and `project_links` knows a project's folder
  again after a rename or a fresh clone.
- `file_locks` keeps two runs from changing the same environment or project.
- `folders` claims and deletes a folder, `replacing` swaps one for a new build, and `edits` changes
  a project's files along with it. `discarding` deals with old files that cannot be deleted at once.
- `keeping` saves the new environment of an interrupted replacement, if the user has worked in it.
- `activation` computes the environment variables that activate an environment, and `runnable` refuses one
  in which another Python would run.
"""

from tfenv.store.edits import write_together
from tfenv.store.environment import Environment, environment_at
from tfenv.store.file_locks import exclusive_access, exclusive_project_access, recover_and_find
from tfenv.store.folders import check_vacant, claim_folder, delete_environment
from tfenv.store.lookup import (
    find_environment,
    get_name_or_prefix,
    list_environments,
)
from tfenv.store.names import nearest_valid_name, validate_name
from tfenv.store.paths import named_prefix, path_key, real_path
from tfenv.store.project_environments import (
    attach_project_environments,
    attach_to_project,
    find_project_environment,
    list_left_behind,
    list_project_environments,
    mark_as_new_project,
    select_newest,
    was_carried_along,
)
from tfenv.store.project_links import find_linked_folder, has_marker_in_place, link_to_project
from tfenv.store.record import EnvironmentRecord, ProjectCode, ProjectImport
from tfenv.store.replacing import replace_environment

__all__ = [
    "Environment",
    "EnvironmentRecord",
    "ProjectCode",
    "ProjectImport",
    "attach_project_environments",
    "attach_to_project",
    "check_vacant",
    "claim_folder",
    "delete_environment",
    "environment_at",
    "exclusive_access",
    "exclusive_project_access",
    "find_environment",
    "find_linked_folder",
    "find_project_environment",
    "get_name_or_prefix",
    "has_marker_in_place",
    "link_to_project",
    "list_environments",
    "list_left_behind",
    "list_project_environments",
    "mark_as_new_project",
    "named_prefix",
    "nearest_valid_name",
    "path_key",
    "real_path",
    "recover_and_find",
    "replace_environment",
    "select_newest",
    "validate_name",
    "was_carried_along",
    "write_together",
]

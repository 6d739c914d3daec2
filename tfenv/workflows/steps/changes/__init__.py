"""These modules hold the steps of `add`, `uninstall` and `upgrade`.

Each of those commands works on a project, or on one environment alone. That is its `scope`, and it runs:

    with open_scope(project, name, ui) as scope:    # `opening`
        edit = ProjectEdit(...)                     # what the user's words mean
        change = scope.propose(edit, ui)            # `project_scope` or `environment_scope`: lock again
        apply_change(change, ui)                    # `applying`: write all of it, or none

Three modules help to make the edit. `add_arguments` finds folders, files and TensorFlow among the words of
`add`. For `upgrade`, `new_release` chooses the TensorFlow and the Python, and `pin_edits` moves the pins.
`import_test` undoes a change that breaks an import.
"""

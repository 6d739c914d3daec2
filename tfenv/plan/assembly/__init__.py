"""This package writes the selected candidate out as a plan, which is the last step of planning.

Enter at `assemble.assemble_plan`, which lists what to install. `reasons` explains each choice, and `warnings`
says what may still go wrong.
"""

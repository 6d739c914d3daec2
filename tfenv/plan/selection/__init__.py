"""This package selects the TensorFlow, Python, back end and GPU stack, which is the second step of planning.

Enter at `search.select_candidate`. Each of the other modules decides one part, or raises `Rejection`.

- `patches` lists the patches of TensorFlow that the request allows.
- `wheels` picks a patch's distribution for the platform and the device, and lists its Pythons.
- `stacks` lists the back ends and GPU stacks that could serve it.
"""

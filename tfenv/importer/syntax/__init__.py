"""This package parses one requirement, in the syntax of one tool, into a `Dependency`.

No parser raises an error: a line that cannot be used comes back dropped or unpinned, with the reason.

- `pip`: a line such as `numpy>=1.19; os_name == "nt"`.
- `conda`: a spec such as `numpy=1.19.5=py39_0`.
- `tables`: a key and its value in Poetry's table or in a Pipfile.
- `urls`: the pip lines that give a URL or a path.
- `images`: the name of a container image, such as `tensorflow/tensorflow:1.14.0-gpu`.
- `mentions`: a version in a sentence, such as "TensorFlow 1.12 or later".
- `shell` and `install_commands`: the words of a script, and the parts of `pip install` or `conda install`.
- `common`: the parts that these share, such as names and version ranges.
"""

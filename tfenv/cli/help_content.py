"""This module holds what `--help` adds to the commands' own texts: the groups, and the examples."""

from typing import NamedTuple

COMMAND_GROUPS = {
    "Build and use an environment": ("create", "run", "shell", "kernel", "info", "list", "remove"),
    "Work on a project": ("init", "add", "uninstall", "upgrade", "lock", "export"),
    "Find and fix a problem": ("verify", "explain", "doctor", "repair"),
    "Plan and prepare": ("plan", "matrix", "cache"),
}

# A flag that is in no group comes first, under this heading: it is most likely the command's own.
DEFAULT_OPTION_GROUP = "Options"
OPTION_GROUPS = {
    "What to install": (
        "--tf",
        "--python",
        "--device",
        "--with",
        "--with-conda",
        "--group",
        "--no-group",
        "--from",
        "--as-of",
        "--backend",
    ),
    "Editors": ("--jupyter", "--spyder", "--spyder-version"),
    "For another machine": (
        "--platform",
        "--gpu",
        "--driver",
        "--glibc",
        "--macos",
        "--via",
        "--allow-unsupported",
    ),
    "The test": ("--no-verify", "--timeout"),
    "General options": ("--offline", "--yes", "--json", "--verbose", "--help"),
}

# These commands give a flag another meaning than the rest do, so it stays among their own options.
OWN_OPTIONS = {
    "verify": ("--device",),
    "repair": ("--device",),
    "add": ("--group",),
    "uninstall": ("--group",),
    "upgrade": ("--tf", "--python"),
    "export": ("--group", "--no-group", "--platform"),
}


class Example(NamedTuple):
    """A command to copy, and what it is for. It uses double quotes, which every shell understands."""

    purpose: str
    command: str


# The key is what the user types between `tfenv` and `--help`.
EXAMPLES = {
    "": (
        Example("Build the newest TensorFlow that runs on this machine", "tfenv create"),
        Example("Run a script with it", "tfenv run train.py"),
        Example("Read more about one command", "tfenv create --help"),
    ),
    "create": (
        Example("The project's environment, or else the newest TensorFlow that runs here", "tfenv create"),
        Example(
            "An older TensorFlow, with pandas, for Jupyter", "tfenv create --tf 2.8 --with pandas --jupyter"
        ),
        Example("An environment for an old project", "tfenv create --from requirements.txt"),
    ),
    "run": (
        Example("Run a script", "tfenv run train.py --epochs 5"),
        Example(
            "Run a program in the environment named thesis", "tfenv run thesis tensorboard --logdir logs"
        ),
    ),
    "shell": (Example("Open a shell in the environment named thesis", "tfenv shell thesis"),),
    "kernel": (Example("Use the environment named thesis in Jupyter", "tfenv kernel thesis"),),
    "info": (
        Example("Show the project's environment", "tfenv info"),
        Example("Show the environment named thesis", "tfenv info thesis"),
    ),
    "list": (Example("See your environments", "tfenv list"),),
    "remove": (Example("Delete the environment named thesis", "tfenv remove thesis"),),
    "init": (
        Example("Start a project in this folder", "tfenv init --tf 2.15"),
        Example("Start from an old project's requirements", "tfenv init --from requirements.txt"),
    ),
    "add": (
        Example("Add two packages", 'tfenv add pandas "scipy>=1.10"'),
        Example("Add a tool that only developers need", "tfenv add --group dev pytest"),
        Example("Add a program from conda", "tfenv add --conda ffmpeg"),
        Example("Install your own code, so that your edits take effect at once", "tfenv add -e ."),
    ),
    "uninstall": (Example("Remove a package from the project", "tfenv uninstall seaborn"),),
    "upgrade": (
        Example("Upgrade one package", "tfenv upgrade pandas"),
        Example("See what a newer TensorFlow would change", "tfenv upgrade --tf 2.16 --dry-run"),
    ),
    "lock": (
        Example("Write the project's lock", "tfenv lock"),
        Example("In CI, fail if the lock does not match the project", "tfenv lock --check"),
    ),
    "export": (
        Example("Write a file for pip", "tfenv export --output requirements.txt"),
        Example("Write a file for Docker", "tfenv export --output Dockerfile"),
    ),
    "verify": (
        Example("Test the environment that you are using", "tfenv verify"),
        Example("Test any Python, and fail unless it trains on a GPU", "tfenv verify .venv --device gpu"),
        Example("Run your own script after the test, and explain its failure", "tfenv verify -- train.py"),
        Example("Find out why a notebook's kernel dies", "tfenv verify --kernel python3"),
    ),
    "explain": (
        Example("Explain a saved log", "tfenv explain train.log"),
        Example("Use what an environment has installed", "tfenv explain train.log --name thesis"),
        Example("Explain an exit code", "tfenv explain -1073740791"),
    ),
    "doctor": (
        Example("Check this machine", "tfenv doctor"),
        Example("Check a GPU node of a cluster", 'tfenv doctor --via "srun --gres=gpu:1"'),
    ),
    "repair": (
        Example("Fix the environment named thesis", "tfenv repair thesis"),
        Example("Fix an environment that tfenv did not make", "tfenv repair .venv --apply"),
    ),
    "plan": (
        Example("See what TensorFlow 2.10 needs", "tfenv plan --tf 2.10"),
        Example("Plan for another computer", 'tfenv plan --platform win-64 --gpu "RTX 3060"'),
    ),
    "matrix": (
        Example("See what runs on this machine", "tfenv matrix"),
        Example("See what runs on another card", 'tfenv matrix --gpu "RTX 3060" --driver 470.82'),
    ),
    "cache": (
        Example("See how much space the cache takes", "tfenv cache show"),
        Example("Free some space", "tfenv cache clean --unused"),
    ),
    "cache fetch": (
        Example("Download the project's packages", "tfenv cache fetch"),
        Example("Download TensorFlow 2.15 with its CUDA", "tfenv cache fetch --tf 2.15 --device gpu"),
    ),
    "cache show": (
        Example("Show the total, and the largest packages", "tfenv cache show"),
        Example("Show NVIDIA's packages", 'tfenv cache show "nvidia-*"'),
    ),
    "cache clean": (Example("Delete the packages that no environment uses", "tfenv cache clean --unused"),),
}

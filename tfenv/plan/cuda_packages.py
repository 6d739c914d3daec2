"""Refuses a package that the user names if it would put a second CUDA beside the stack's."""

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.matrix.cuda_packages import cuda_generation, stack_component
from tfenv.matrix.records import Stack, series_of
from tfenv.matrix.versions import overlap
from tfenv.plan.packages import Wish
from tfenv.plan.wishes import Obstacle, Step, Wishes
from tfenv.util.markers import marker_holds
from tfenv.util.requirement_lines import line_name

ONE_GENERATION = "An environment holds one CUDA generation, because two would overwrite each other's files."
_STACK_CHOOSES = "tfenv chooses NVIDIA's libraries to suit the release, the card and the driver."


def cuda_package_obstacle(
    stack: Stack | None, tensorflow: Version, python: Version, wishes: Wishes
) -> Obstacle | None:
    """Return the reason why one of the user's packages cannot stand beside this stack, if there is one."""
    first_seen: dict[int, Wish] = {}
    for wish in wishes.packages:
        generation = cuda_generation(wish.name)
        if generation is None or not marker_holds(wish.marker.lstrip("; "), wishes.machine.platform, python):
            continue
        if stack and stack.cuda:
            if obstacle := _against_stack(wish, generation, stack, f"TensorFlow {series_of(tensorflow)}"):
                return obstacle
            continue
        first_seen.setdefault(generation, wish)
        if len(first_seen) > 1:
            parts = (f"{one.name} is for CUDA {number}" for number, one in first_seen.items())
            return Obstacle(Step.PACKAGES, ", and ".join(parts), ONE_GENERATION, package=wish.line)
    return None


def _against_stack(wish: Wish, generation: int, stack: Stack, subject: str) -> Obstacle | None:
    assert stack.cuda is not None
    pins = {line_name(line): line for line in (*stack.pip, stack.compiler)}
    if pin := pins.get(wish.name):
        pinned = SpecifierSet(pin[len(wish.name) :])
        if wish.specifier is not None and overlap(wish.specifier, pinned):
            return None
        message, context = f"{subject} gets {pin}, and you asked for {wish.line}", _STACK_CHOOSES
    elif generation != stack.cuda.major:
        message = f"{wish.name} is for CUDA {generation}, and {subject} needs CUDA {stack.cuda.major}"
        context = ONE_GENERATION
    elif stack.conda and stack_component(wish.name):
        message = f"{wish.name} would be a second copy of a library that {subject} gets from conda"
        context = _STACK_CHOOSES
    else:
        return None
    return Obstacle(Step.PACKAGES, message, context, package=wish.line)

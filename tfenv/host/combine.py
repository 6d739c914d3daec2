"""This module makes one host out of a cluster's nodes, so that a plan that fits it fits every node."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from tfenv.host.model import Gpu, Host
from tfenv.host.visible import visible_gpus


def combine_nodes(nodes: Sequence[Host]) -> Host:
    """Return a host with every node's cards, and the least of all else, such as the oldest driver."""
    if len(nodes) == 1:
        return nodes[0]
    # The driver of a node that has no card does not matter.
    gpu_nodes = [node for node in nodes if node.has_nvidia_card] or nodes

    drivers = [node.driver for node in gpu_nodes if node.driver]
    cuda_versions = [node.driver_cuda for node in gpu_nodes if node.driver_cuda]
    problems = [node.driver_problem for node in nodes if node.driver_problem]
    glibc_versions = [node.glibc for node in nodes if node.glibc]
    some_node_lacks_avx = any(node.avx is False for node in nodes)
    combined = replace(
        gpu_nodes[0],
        gpus=_combine_gpus([node.gpus for node in nodes]),
        driver=min(drivers, key=_driver_sort_key, default=None),
        driver_cuda=min(cuda_versions, default=None),
        driver_problem=problems[0] if problems else None,
        avx=False if some_node_lacks_avx else nodes[0].avx,
        glibc=min(glibc_versions, default=None),
        musl=any(node.musl for node in nodes),
    )

    # Each node has its own CUDA_VISIBLE_DEVICES. One value is kept to show, and the cards come from all.
    settings = [node.visible_devices for node in gpu_nodes if node.visible_devices is not None]
    if not settings:
        return replace(combined, visible_devices=None, selected_gpus=None)
    selected_gpus = _combine_gpus([visible_gpus(node) for node in nodes])
    return replace(combined, visible_devices=settings[0], selected_gpus=selected_gpus)


def _combine_gpus(gpus_of_each_node: Sequence[tuple[Gpu, ...]]) -> tuple[Gpu, ...]:
    """Return each model of card as often as any one node has it, without a UUID, which fits only one node."""
    highest_counts: Counter[Gpu] = Counter()
    for gpus in gpus_of_each_node:
        highest_counts |= Counter(gpus)  # the union of counters keeps the higher count
    return tuple(replace(gpu, uuid="") for gpu in highest_counts.elements())


def _driver_sort_key(driver: str) -> list[int]:
    """Return the numbers in a driver's version. As text, 470.103 would come before 470.82."""
    return [int(number) for number in re.findall(r"\d+", driver)]

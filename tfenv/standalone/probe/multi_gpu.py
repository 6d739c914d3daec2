"""This module is the `multi-gpu` stage: it takes one training step across all the cards.

MirroredStrategy keeps a copy of the weights on each card. Each card's gradient is the weights times its
own shard of the data, and the step subtracts the sum of those gradients from every copy.
"""

from typing import Any, List, Tuple

import tensorflow as tf

from .computing import Differences, require_close, start_devices
from .paths import WINDOWS
from .reference import random_arrays, relative_error
from .state import Probe, StageSkipped


def check_mirrored_step(probe: Probe) -> str:
    """Check that each card's copy of the weights is right after one step."""
    devices = start_devices(probe)
    if len(devices) < 2:
        raise StageSkipped("it needs two GPUs")
    initial_weights, shards = random_arrays((64,), (len(devices), 64))
    if probe.graph_mode:
        results = _step_in_session(probe, initial_weights, shards)
    else:
        _, copies = _mirrored_step(probe, initial_weights, shards)
        results = [copy.numpy() for copy in copies]
    probe.report(mirrored=len(results))

    expected = initial_weights - initial_weights * shards.sum(axis=0)
    differences: Differences = {}
    for index, device in enumerate(devices):
        differences[device] = relative_error(results[index], expected)
    require_close(probe, differences)
    return "training on {} together is correct".format(", ".join(devices))


def _step_in_session(probe: Probe, initial_weights: Any, shards: Any) -> Any:
    """Build the step as a graph, run it, and return each card's weights."""
    config = tf.compat.v1.ConfigProto(allow_soft_placement=True)
    with tf.Graph().as_default(), tf.compat.v1.Session(config=config) as session:
        update, copies = _mirrored_step(probe, initial_weights, shards)
        session.run([copy.initializer for copy in copies])
        session.run(update)
        return session.run(copies)


def _mirrored_step(probe: Probe, initial_weights: Any, shards: Any) -> Tuple[Any, List[Any]]:
    """Take the step, or in graph mode build it. Return the update, and each card's copy of the weights."""
    strategy = _new_strategy(probe.devices)
    extended = strategy.extended
    with strategy.scope():
        if probe.graph_mode:
            weights = tf.compat.v1.get_variable("w", initializer=initial_weights)
        else:
            weights = tf.Variable(initial_weights)

        def gradient() -> Any:
            replica = tf.distribute.get_replica_context().replica_id_in_sync_group
            shard = tf.gather(shards, replica)
            return tf.identity(weights) * shard

        gradients = extended.call_for_each_replica(gradient)
        total = extended.reduce_to(tf.distribute.ReduceOp.SUM, gradients, weights)
        update = extended.update(weights, lambda copy, change: copy.assign_sub(change), args=(total,))
    if probe.graph_mode:
        update = strategy.group(update)
    local_copies = getattr(strategy, "experimental_local_results", None) or strategy.unwrap  # its older name
    return update, list(local_copies(weights))


def _new_strategy(devices: List[str]) -> Any:
    names = ["/device:" + device for device in devices]
    if WINDOWS:  # the default joins the cards with NCCL, which does not exist for Windows
        return tf.distribute.MirroredStrategy(names, cross_device_ops=tf.distribute.ReductionToOneDevice())
    return tf.distribute.MirroredStrategy(names)

"""The `multi-gpu` stage: one step of training across all the cards, as MirroredStrategy takes it."""

from typing import Any, List, Tuple

import tensorflow as tf

from .devices import require_close, start_devices
from .library_search import WINDOWS
from .reference import random_arrays, relative_error
from .state import Probe, Skipped


def check_mirrored_step(probe: Probe) -> str:
    devices = start_devices(probe)
    if len(devices) < 2:
        raise Skipped("it needs two GPUs")
    start, shards = random_arrays((64,), (len(devices), 64))
    if probe.graph_mode:
        config = tf.compat.v1.ConfigProto(allow_soft_placement=True)
        with tf.Graph().as_default(), tf.compat.v1.Session(config=config) as session:
            update, copies = mirrored_step(probe, start, shards)
            session.run([copy.initializer for copy in copies])
            session.run(update)
            results = session.run(copies)
    else:
        _, copies = mirrored_step(probe, start, shards)
        results = [copy.numpy() for copy in copies]
    probe.note(mirrored=len(results))

    expected = start - start * shards.sum(axis=0)
    differences = {device: relative_error(results[index], expected) for index, device in enumerate(devices)}
    require_close(probe, differences)
    return "a step across {} is correct".format(", ".join(devices))


def mirrored_step(probe: Probe, start: Any, shards: Any) -> Tuple[Any, List[Any]]:
    """Subtract the sum of each device's gradient from the weights. Return the update and each copy."""
    # The default joins devices with NCCL, which does not exist for Windows.
    options = {"cross_device_ops": tf.distribute.ReductionToOneDevice()} if WINDOWS else {}
    strategy = tf.distribute.MirroredStrategy(["/device:" + device for device in probe.devices], **options)
    extended = strategy.extended
    with strategy.scope():
        weights = (
            tf.compat.v1.get_variable("w", initializer=start) if probe.graph_mode else tf.Variable(start)
        )

        def gradient() -> Any:
            shard = tf.gather(shards, tf.distribute.get_replica_context().replica_id_in_sync_group)
            return tf.identity(weights) * shard

        total = extended.reduce_to(
            tf.distribute.ReduceOp.SUM, extended.call_for_each_replica(gradient), weights
        )
        update = extended.update(weights, lambda copy, change: copy.assign_sub(change), args=(total,))
    local_copies = getattr(strategy, "experimental_local_results", None) or strategy.unwrap
    return strategy.group(update) if probe.graph_mode else update, list(local_copies(weights))

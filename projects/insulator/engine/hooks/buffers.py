"""One model in all processes."""

from mmengine.dist import broadcast
from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from mmengine.runner import Runner


@HOOKS.register_module()
class SharedBuffersHook(Hook):
    """Each process gathers batch statistics of its own. All validate with the first's, which checkpoints hold."""

    priority = "BELOW_NORMAL"  # after the averaged weights have been swapped in

    def before_val_epoch(self, runner: Runner) -> None:
        for buffer in runner.model.buffers():
            broadcast(buffer)

    after_train = before_val_epoch

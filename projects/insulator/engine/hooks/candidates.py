"""Showing an examiner's training windows where the first network finds strings and candidates."""

from dataclasses import replace

from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from mmengine.runner import Runner

from insulator.datasets.batches.windows import SCENE, WEAKEST
from insulator.engine.optim import unwrapped
from insulator.inference.detector import Detector
from insulator.inference.spec import ModelSpec
from insulator.models.network import as_network


@HOOKS.register_module()
class CandidatesHook(Hook):
    priority = "NORMAL"  # after the weights are loaded

    def before_train(self, runner: Runner) -> None:
        network = as_network(unwrapped(runner.model).eval())
        spec = ModelSpec.from_dict(runner.cfg.to_dict()["default_hooks"]["checkpoint"]["spec"])
        whole = Detector(network, replace(spec, stages=spec.stages[:-1]))
        glance = Detector(network, ModelSpec(spec.classes, SCENE))
        runner.train_dataloader.dataset.survey(
            lambda photo: whole.search([photo], WEAKEST)[0], lambda scenes: glance(scenes, WEAKEST)
        )

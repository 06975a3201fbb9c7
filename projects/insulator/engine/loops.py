"""The training and validation loops."""

import math
import time
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np
import torch
from mmdet.structures import DetDataSample
from mmengine.dist import get_rank
from mmengine.evaluator import BaseMetric
from mmengine.registry import LOOPS, METRICS
from mmengine.runner import EpochBasedTrainLoop, Runner, TestLoop, ValLoop
from mmengine.structures import InstanceData

from insulator.compat.bf16 import prepare_for_bf16
from insulator.datasets.record import Record
from insulator.engine.failures import DivergedError
from insulator.engine.graph import GraphedStep
from insulator.engine.optim import unwrapped
from insulator.evaluation.detect import detect_all
from insulator.evaluation.metrics import average_precision
from insulator.evaluation.thresholds import choose_thresholds
from insulator.inference.boxes import Detections
from insulator.inference.detector import Detector
from insulator.inference.spec import ModelSpec
from insulator.models.network import as_examiner, as_network


@LOOPS.register_module()
class GraphedTrainLoop(EpochBasedTrainLoop):
    """MMEngine's loop, with the next batch made while the device works on this one. Hooks get losses as floats."""

    def __init__(self, runner: Runner, dataloader: Any, *, graph: bool, compile: bool, **schedule: Any) -> None:
        super().__init__(runner, dataloader, **schedule)
        self._graph, self._compile = graph and torch.cuda.is_available(), compile
        self._step: Any = None
        self.images_per_second = 0.0
        torch.nn.Module.to(unwrapped(runner.model), memory_format=torch.channels_last)
        prepare_for_bf16(unwrapped(runner.model))

    def run_epoch(self) -> None:
        runner = self.runner
        runner.call_hook("before_train_epoch")
        runner.model.train()
        started = time.perf_counter()
        # Stochastic depth and mmdet's samplers draw from torch's generator, and a resumed run must draw the same.
        torch.manual_seed(np.random.SeedSequence([runner.seed, self._epoch, get_rank()]).generate_state(1)[0])
        # Counted afresh, so that no accumulated gradient outlives the epoch, where a checkpoint would lose it.
        runner.optim_wrapper.initialize_count_status(runner.model, 0, len(self.dataloader))
        batches = iter(self.dataloader)
        upcoming = next(batches)
        for index in range(len(self.dataloader)):
            batch = upcoming
            runner.call_hook("before_train_iter", batch_idx=index, data_batch=batch)
            losses = self._launch(batch)
            upcoming = next(batches, None)
            values = torch.stack([loss.detach().float().mean() for loss in losses.values()]).tolist()
            if not all(map(math.isfinite, values)):
                raise DivergedError(f"the loss became {sum(values)} in epoch {self._epoch + 1}")
            outputs = dict(zip(losses, values, strict=True))
            runner.call_hook("after_train_iter", batch_idx=index, data_batch=batch, outputs=outputs)
            self._iter += 1
        self.images_per_second = len(self.dataloader.sampler) * runner.world_size / (time.perf_counter() - started)
        runner.call_hook("after_train_epoch")
        self._epoch += 1

    def _launch(self, batch: Any) -> dict[str, torch.Tensor]:
        runner = self.runner
        if not self._graph:
            return runner.model.train_step(batch, optim_wrapper=runner.optim_wrapper)
        self._step = self._step or GraphedStep(unwrapped(runner.model), runner.optim_wrapper, compile=self._compile)
        return self._step(batch)


class _DetectorLoop(ValLoop):
    """Scores through `inference.detector`, as `insulator test` and inspection detect."""

    stage: str

    def __init__(self, runner: Runner, dataloader: Any, evaluator: Any, *, spec: dict[str, Any]) -> None:
        super().__init__(runner, {**dataloader, "collate_fn": list}, evaluator)
        model = unwrapped(runner.model)
        self._detector = Detector(as_network(model), ModelSpec.from_dict(spec), as_examiner(model))
        self._numbers = {record.path: number for number, record in enumerate(self.dataloader.dataset.records)}

    def run_iter(self, idx: int, data_batch: Sequence[Record]) -> None:
        self.runner.call_hook(f"before_{self.stage}_iter", batch_idx=idx, data_batch=data_batch)
        found = detect_all(self._detector, data_batch, self._detector.spec.classes)
        samples = list(map(self._sample, data_batch, found, strict=True))
        self.evaluator.process(data_samples=samples, data_batch=data_batch)
        self.runner.call_hook(f"after_{self.stage}_iter", batch_idx=idx, data_batch=data_batch, outputs=samples)

    def _sample(self, record: Record, found: Detections) -> DetDataSample:
        """As mmdet's metrics and hooks take it."""

        def instances(**arrays: np.ndarray) -> InstanceData:
            return InstanceData(**{name: torch.tensor(array) for name, array in arrays.items()})

        pairs = zip(record.boxes.tolist(), record.labels.tolist(), strict=True)
        return DetDataSample(
            metainfo=dict(
                img_id=self._numbers[record.path],
                img_path=str(record.path),
                ori_shape=(record.height, record.width),
                instances=[dict(bbox=box, bbox_label=label) for box, label in pairs],
                found=found,
            ),
            pred_instances=instances(bboxes=found.boxes, scores=found.scores, labels=found.labels),
            gt_instances=instances(bboxes=record.boxes, labels=record.labels),
            ignored_instances=instances(bboxes=record.boxes[:0], labels=record.labels[:0]),
        )


@LOOPS.register_module()
class DetectorValLoop(_DetectorLoop):
    stage = "val"


@LOOPS.register_module()
class DetectorTestLoop(_DetectorLoop):
    stage = "test"

    def run(self) -> dict[str, float]:
        self.test_loss: dict[str, Any] = {}  # which MMEngine's loop reads
        return TestLoop.run(self)


@METRICS.register_module()
class DetectionMetric(BaseMetric):
    """AP. On the first process, it also keeps the thresholds that suit the same detections."""

    default_prefix = ""
    thresholds: Mapping[str, float] = MappingProxyType({})

    def process(self, data_batch: Sequence[Record], data_samples: Sequence[Any]) -> None:
        self.results += zip(data_batch, (sample["found"] for sample in data_samples), strict=True)

    def compute_metrics(self, results: list[Any]) -> dict[str, float]:
        (records, found), classes = zip(*results, strict=True), self.dataset_meta["classes"]
        self.thresholds = choose_thresholds(records, found, classes)
        return average_precision(records, found, classes)

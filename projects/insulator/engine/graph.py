"""A training step recorded once as a CUDA graph and replayed, so that the GPU does not wait for Python."""

import gc
from typing import Any, NamedTuple

import torch
from mmengine.dist import all_reduce_params, is_distributed
from torch import Tensor
from torch.func import functional_call

from insulator.engine.optim import AutocastOptimWrapper

type Batch = dict[str, Tensor]


class _Recording(NamedTuple):
    graph: torch.cuda.CUDAGraph
    batch: Batch  # the graph reads these tensors
    losses: dict[str, Tensor]  # and writes these
    gradients: list[Tensor | None]


class GraphedStep:
    """Augmentation, network, loss and gradients are in the graph, with one graph for each shape of batch.

    The optimiser stays outside. Its few launches are queued while the graph runs, so they cost nothing, and any
    optimiser, scheduler or clipping works unchanged.
    """

    def __init__(self, model: Any, optim_wrapper: AutocastOptimWrapper, *, compile: bool) -> None:
        self._model, self._optim = model, optim_wrapper
        self._parameters = {name: p for name, p in model.named_parameters() if p.requires_grad}
        self._features = model.extract_feat
        if compile:  # timing rival kernels would lengthen the start, and could choose differently when a run resumes
            self._features = torch.compile(self._features, dynamic=False, options={"triton.autotune_pointwise": False})
        self._recordings: dict[tuple[torch.Size, ...], _Recording] = {}
        self._pool = torch.cuda.graph_pool_handle()

    def __call__(self, batch: Batch) -> dict[str, Tensor]:
        shapes = tuple(tensor.shape for tensor in batch.values())
        if shapes not in self._recordings:
            self._recordings[shapes] = self._record(batch)
        recording = self._recordings[shapes]
        for name, tensor in batch.items():
            recording.batch[name].copy_(tensor, non_blocking=True)
        recording.graph.replay()
        if is_distributed():
            all_reduce_params([gradient for gradient in recording.gradients if gradient is not None], op="mean")
        for parameter, gradient in zip(self._parameters.values(), recording.gradients, strict=True):
            parameter.grad = gradient
        self._optim.step()
        return recording.losses

    def _record(self, batch: Batch) -> _Recording:
        batch = {name: tensor.to("cuda", copy=True) for name, tensor in batch.items()}
        buffers = [buffer.clone() for buffer in self._model.buffers()]
        stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        stream.wait_stream(torch.cuda.current_stream())
        self._model.extract_feat = self._features
        gc.disable()  # collecting an earlier run's graph, such as the teacher's, would break the recording
        try:
            with torch.cuda.stream(stream):  # libraries allocate and choose their kernels on first use
                self._run(batch)
            with torch.cuda.graph(graph, pool=self._pool, stream=stream, capture_error_mode="thread_local"):
                losses, gradients = self._run(batch)
        finally:
            gc.enable()
            del self._model.extract_feat
        for buffer, before in zip(self._model.buffers(), buffers, strict=True):  # undo the trial's batch statistics
            buffer.copy_(before)
        return _Recording(graph, batch, losses, gradients)

    def _run(self, batch: Batch) -> tuple[dict[str, Tensor], list[Tensor | None]]:
        # Aliases, because the distributed wrapper ties the parameters' own autograd nodes to another stream.
        aliases = {name: parameter.detach().requires_grad_() for name, parameter in self._parameters.items()}
        with self._optim.autocast():
            data = self._model.data_preprocessor(batch, True)
            loss, losses = self._model.parse_losses(functional_call(self._model, aliases, (), dict(data, mode="loss")))
        loss.backward()
        return {name: value.detach() for name, value in losses.items()}, [alias.grad for alias in aliases.values()]

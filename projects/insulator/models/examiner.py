"""A second network, which judges the first one's candidates through small windows."""

from typing import Any, Self, cast

import timm
import torch
from mmengine.optim import OptimWrapper
from mmyolo.models import YOLODetector
from mmyolo.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional as F

from insulator.models.backbones.timm import pretrained_model

_BOX = 0.2  # of the window's side: the unit of a box's offset and size
_UNLIKELY = -4.0  # the logit that the maps start from


@MODELS.register_module()
class Examiner(nn.Module):
    """The first `blocks` blocks of one of timm's vision transformers, under a small head with two cells to a patch.

    `side` is that of a window, in pixels. The first `frozen_blocks` stay as they were pretrained, and `pretrained` is
    as for `TimmBackbone`. The map of the string class shows the centre of each disc, and `disc_weight` weighs its loss.
    """

    def __init__(
        self,
        *,
        name: str,
        num_classes: int,
        side: int,
        pretrained: bool | str = False,
        blocks: int = 8,
        frozen_blocks: int = 3,
        drop_path: float = 0.1,
        channels: int = 128,
        box_weight: float = 0.7,
        gap_weight: float = 0.2,
        disc_weight: float = 0.3,
    ) -> None:
        super().__init__()
        self.name, self.pretrained, self.side, self.num_classes = name, pretrained, side, num_classes
        self._weights = box_weight, gap_weight, disc_weight
        self.backbone = cast(Any, timm.create_model(name, img_size=side, depth=blocks, drop_path_rate=drop_path))
        self.backbone.reset_classifier(0)
        self.backbone.requires_grad_(False)
        nn.ModuleList([*self.backbone.blocks[frozen_blocks:], self.backbone.norm]).requires_grad_(True)
        last = nn.Conv2d(channels, 4 * (num_classes + 5), 1)
        self.head = nn.Sequential(
            *(nn.Conv2d(self.backbone.embed_dim, channels, 1), nn.GELU()),
            *(nn.Conv2d(channels, channels, 3, padding=1), nn.GELU()),
            *(last, nn.PixelShuffle(2)),
        )
        assert last.bias is not None
        last.bias.data[: 4 * num_classes] = _UNLIKELY
        self.cells = 2 * self.backbone.patch_embed.grid_size[0]  # along a side
        middles = (torch.arange(self.cells) + 0.5) / self.cells
        self.register_buffer("middles", torch.stack(torch.meshgrid(middles, middles, indexing="xy"), -1), False)
        for key in ("mean", "std"):
            self.register_buffer(key, 255 * torch.tensor(self.backbone.pretrained_cfg[key]), False)

    backbone: Any
    middles: Tensor  # (G, G, 2): the x and y of each cell, as shares of the side
    mean: Tensor
    std: Tensor

    def init_weights(self) -> None:
        if self.pretrained:
            weights = pretrained_model(self.name, self.pretrained, "model.examiner", img_size=self.side).state_dict()
            self.backbone.load_state_dict({key: weights[key] for key in self.backbone.state_dict()})

    def for_classes(self, weights: dict[str, Tensor], prefix: str, labels: list[int], known: int) -> dict[str, Tensor]:
        """The last layer in `weights`, which has `known` classes, with only those of `labels`."""
        names = [f"{prefix}head.{len(self.head) - 2}.{part}" for part in ("weight", "bias")]
        maps = [*labels, *range(known, known + 5)]
        return {name: weights[name].unflatten(0, (-1, 4))[maps].flatten(0, 1) for name in names if name in weights}

    def _predict(self, windows: Tensor) -> tuple[Tensor, ...]:
        """Logits of the classes and of a gap, each box's centre and logarithmic size, and the features."""
        tokens = self.backbone.forward_features(((windows.float() - self.mean) / self.std).permute(0, 3, 1, 2))
        features = tokens[:, self.backbone.num_prefix_tokens :].float().unflatten(1, (self.cells // 2,) * 2)
        with torch.autocast(windows.device.type, enabled=False):
            maps = self.head(features.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        logits, gaps, offsets, sizes = maps.split([self.num_classes, 1, 2, 2], -1)
        return logits, gaps[..., 0], self.middles + _BOX * offsets, sizes, features

    def forward(self, windows: Tensor) -> tuple[Tensor, ...]:
        """(B, S, S, 3) RGB bytes to what `inference.search.WindowMaps` holds."""
        logits, gaps, centres, sizes, features = self._predict(windows)
        halves = _BOX / 2 * sizes.exp()
        return (
            self.side * torch.cat([centres - halves, centres + halves], -1),
            logits.sigmoid(),
            gaps.sigmoid(),
            features,
        )

    def loss(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        """`batch` is as `datasets.batches.windows.collate_windows` makes it."""
        logits, gaps, centres, sizes, _ = self._predict(batch["windows"])
        boxes, labels = batch["boxes"] / self.side, batch["labels"]  # (B, N, 4) and (B, N)
        box_weight, gap_weight, disc_weight = self._weights
        middles, sides = (boxes[..., :2] + boxes[..., 2:]) / 2, (boxes[..., 2:] - boxes[..., :2]).clamp(min=1e-3)

        # (B, G, G, N): a bell over each box, a fifth as wide. A defect's is at least a cell wide, and peaks at 1.
        is_disc = (labels == batch["disc_label"])[:, None, None]
        spread = torch.where(
            is_disc[..., None], 0.65 / self.cells, (sides / 5).clamp(min=1 / self.cells)[:, None, None]
        )
        bells = ((self.middles[:, :, None] - middles[:, None, None]) / spread).square().sum(-1).mul(-0.5).exp()
        bells = bells / torch.where(is_disc, 1, bells.amax((1, 2), keepdim=True).clamp(min=0.6))
        bells = bells * (labels >= 0)[:, None, None]
        of_class = F.one_hot(labels.clamp(min=0), self.num_classes)[:, None, None]  # (B, 1, 1, N, C)
        heat = (bells[..., None] * of_class).amax(3)
        hidden = (bells * batch["hidden"][:, None, None]).amax(-1, keepdim=True) > 0.05
        discs = torch.arange(self.num_classes, device=labels.device) == batch["disc_label"]
        # Real photos have no labels for their discs, nor for what kind of break a box holds.
        rendered = batch["rendered"].float()[:, None, None]
        weights = torch.where(discs, disc_weight * rendered[..., None], (~hidden).float())
        focal = (
            F.binary_cross_entropy_with_logits(logits, heat, reduction="none") * (logits.sigmoid() - heat).abs() ** 1.5
        )

        nearness, nearest = (bells * ~is_disc).max(-1)  # each cell answers for the defect that it is most on
        nearness = nearness * (nearness > 0.15)

        def of_nearest(values: Tensor) -> Tensor:
            return values[torch.arange(len(values), device=values.device)[:, None, None], nearest]

        def mean(errors: Tensor, counts: Tensor) -> Tensor:
            return (errors * counts).sum() / counts.sum().clamp(min=16)

        off = (centres - of_nearest(middles)).abs() / _BOX + (sizes - of_nearest(sides / _BOX).log()).abs()
        kinds = F.binary_cross_entropy_with_logits(gaps, of_nearest(batch["gaps"]).float(), reduction="none")
        return dict(
            loss_cls=(focal * weights).sum() / (4 * len(logits)),
            loss_box=box_weight * mean(off.sum(-1), nearness * batch["exact"][:, None, None]),
            loss_gap=gap_weight * mean(kinds, nearness * rendered),
        )


@MODELS.register_module()
class ExaminedDetector(YOLODetector):
    """A trained detector, which stays as it is, and an `examiner`, which is all that a run of this model trains."""

    def __init__(self, *, examiner: dict[str, Any], **detector: Any) -> None:
        super().__init__(**detector)
        self.requires_grad_(False)
        self.examiner = MODELS.build(examiner)

    def train(self, mode: bool = True) -> Self:
        super().train(False)
        self.examiner.train(mode)
        return self

    def train_step(self, data: dict[str, Tensor], optim_wrapper: OptimWrapper) -> dict[str, Tensor]:
        with optim_wrapper.optim_context(self):
            total, losses = self.parse_losses(self.examiner.loss(self.data_preprocessor.cast_data(data)))
        optim_wrapper.update_params(total)
        return losses

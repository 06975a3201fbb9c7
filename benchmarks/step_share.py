"""How much of a training step on the CPU goes to data and to the loss."""

import argparse
import statistics
import tempfile
import time
from collections import defaultdict
from itertools import islice
from pathlib import Path

from insulator.cli.options import add_config_options, config_from

parser = argparse.ArgumentParser(description=__doc__)
add_config_options(parser)
config = config_from(parser.parse_args())

import torch  # noqa: E402
from mmengine.runner import Runner  # noqa: E402

from insulator.config.data import dataset_of  # noqa: E402
from insulator.config.expand import resolve  # noqa: E402

seconds, clock = defaultdict(list), time.perf_counter()


def lap(name):
    global clock
    seconds[name].append(time.perf_counter() - clock)
    clock = time.perf_counter()


with tempfile.TemporaryDirectory() as folder:
    config.log_level = "ERROR"
    runner = Runner.from_cfg(resolve(config, dataset_of(config), Path(folder)))
    model, loader, optim = (
        runner.model.train(),
        runner.train_dataloader,
        runner.build_optim_wrapper(runner.optim_wrapper),
    )
    list(islice(loader, 8))  # decode
    for batch in islice(loader, 8):
        data = model.data_preprocessor(batch, True)
        lap("data")
        with optim.autocast():
            outputs = model(data["inputs"], mode="tensor")
        lap("forward")
        maps = [level for kind in outputs for level in kind]
        gradients = torch.autograd.grad(sum(model.bbox_head.padded_loss(outputs, data["data_samples"]).values()), maps)
        lap("loss")
        torch.autograd.backward(maps, gradients)
        optim.step()
        optim.zero_grad()
        lap("backward and optimiser")
medians = {name: statistics.median(each) for name, each in seconds.items()}
for name, median in medians.items():
    print(f"{name}: {1000 * median:.0f} ms, {100 * median / sum(medians.values()):.1f}%")

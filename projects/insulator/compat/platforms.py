"""Let MMEngine train on Python 3.14 and on Windows. The repairs apply everywhere, so that every test runs them."""

import logging
import multiprocessing
import platform
import sys
from functools import wraps
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

import cv2
import mmcv.utils.ext_loader
import mmengine.runner.runner
import mmengine.utils.dl_utils.misc
import torch
import torchvision
from mmengine import MMLogger
from mmengine.utils.dl_utils import set_multi_processing


def _collect_env() -> dict[str, object]:
    """The head of a run's log. MMEngine's own asks setuptools for a compiler, and fails without Visual Studio."""
    return {
        "Platform": platform.platform(),
        "Python": " ".join(sys.version.split()),
        "GPUs": [torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count())],
        "PyTorch": torch.__version__,
        "PyTorch compiling details": torch.__config__.show(),
        "TorchVision": torchvision.__version__,
        "OpenCV": cv2.__version__,
        "MMEngine": mmengine.__version__,
    }


def _find_loader(name: str) -> object:
    """`pkgutil.find_loader`, which Python 3.14 removed. The stand-in for `mmcv._ext` has none, so counts as absent."""
    spec = find_spec(name)
    return spec.loader if spec else None


def _set_multi_processing(mp_start_method: str | None = None, **settings: Any) -> None:
    """MMEngine forks by default, which can deadlock a process that has threads. Python's own default is safe.

    On Linux that is a server, which imports the libraries once for the workers of every epoch.
    """
    if "forkserver" in multiprocessing.get_all_start_methods():
        multiprocessing.set_forkserver_preload(["insulator.register", "__main__"])
    set_multi_processing(mp_start_method or multiprocessing.get_start_method(), **settings)


def install() -> None:
    start_logger = MMLogger.__init__

    @wraps(start_logger)
    def start_utf8_logger(self: MMLogger, *args: Any, **kwargs: Any) -> None:
        """In Windows's own encoding, a line is lost if it has a class or a folder in another script."""
        start_logger(self, *args, **kwargs)
        for handler in self.handlers:
            if isinstance(handler, logging.FileHandler):
                handler.encoding, handler.errors = "utf-8", "backslashreplace"
                if handler.stream:
                    handler.stream.reconfigure(encoding=handler.encoding, errors=handler.errors)

    MMLogger.__init__ = start_utf8_logger
    mmengine.runner.runner.collect_env = _collect_env
    mmengine.runner.runner.set_multi_processing = _set_multi_processing
    for module in (mmengine.utils.dl_utils.misc, mmcv.utils.ext_loader):
        module.pkgutil = SimpleNamespace(find_loader=_find_loader)

"""MMEngine on Python 3.14, and on a Windows that is simulated by taking away what it lacks."""

import logging
import multiprocessing
import sys
import sysconfig
from functools import partialmethod
from pathlib import Path

import pytest
import torch

import insulator.compat.libraries  # noqa: F401

# isort: split
from mmcv.utils.ext_loader import check_ops_exist
from mmengine import MMLogger
from mmengine.model import revert_sync_batchnorm
from mmengine.optim import DefaultOptimWrapperConstructor
from mmengine.runner import Runner
from mmengine.utils.dl_utils import collect_env, mmcv_full_available


class NoVisualStudioError(Exception):
    """Current setuptools raises a class that MMEngine does not catch."""


def test_a_run_starts_with_no_compiler(tmp_path, monkeypatch):
    def new_compiler():
        raise NoVisualStudioError

    stated = sysconfig.get_config_var
    monkeypatch.setattr(sysconfig, "get_config_var", lambda name: None if name == "CC" else stated(name))
    monkeypatch.setattr("distutils.ccompiler.new_compiler", new_compiler)
    with pytest.raises(NoVisualStudioError):
        collect_env()
    monkeypatch.setitem(sys.modules, "distutils", None)  # as without setuptools
    runner = Runner(torch.nn.Linear(1, 1), str(tmp_path), experiment_name="no_compiler", default_scope=None)
    assert f"PyTorch: {torch.__version__}" in Path(runner.logger.log_file).read_text("utf-8")


@pytest.mark.filterwarnings("error:Multi-processing start method")
def test_workers_are_not_forked_and_nothing_warns(tmp_path):
    default = multiprocessing.get_start_method()
    Runner(torch.nn.Linear(1, 1), str(tmp_path), experiment_name="workers", default_scope=None)
    assert multiprocessing.get_start_method() == default != "fork"


def test_a_model_and_its_optimiser_are_built_without_find_loader():
    assert not mmcv_full_available() and not check_ops_exist()
    model = revert_sync_batchnorm(torch.nn.Sequential(torch.nn.Conv2d(1, 1, 1), torch.nn.SyncBatchNorm(1)))
    settings = dict(type="OptimWrapper", optimizer=dict(type="SGD", lr=1, weight_decay=0.5))
    wrapper = DefaultOptimWrapperConstructor(settings, dict(norm_decay_mult=0))(model)
    assert [group["weight_decay"] for group in wrapper.optimizer.param_groups] == [0.5, 0.5, 0, 0]


def test_the_log_is_utf8_whatever_the_systems_encoding(tmp_path, monkeypatch):
    monkeypatch.setattr(logging.FileHandler, "__init__", partialmethod(logging.FileHandler.__init__, encoding="cp1252"))
    MMLogger("windows", log_file=str(tmp_path / "run.log")).info("绝缘子 × 2")
    assert (tmp_path / "run.log").read_text("utf-8").endswith("绝缘子 × 2\n")

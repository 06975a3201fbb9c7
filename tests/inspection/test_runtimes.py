import json
import locale
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

from insulator.core.errors import InsulatorError
from insulator.inference import exported, runtimes
from insulator.inference.exported import load_exported

WINDOW = (128, 192)


@pytest.mark.parametrize("runtime", ["openvino", "onnxruntime"])
def test_threads_share_a_runtime_while_shapes_change(model, runtime):
    network = load_exported(model, runtime=runtime, callers=2).network
    assert network.usual_shapes == {(192, 320), (224, 320), (256, 320), (96, 160), (128, 160)}

    def red_boxes(n):
        batch = np.zeros((1 + n % 3, 32 * (1 + n % 4), 32 * (1 + n % 5), 3), np.uint8)
        for row, image in enumerate(batch):
            image[row : row + 5, n : n + 7, 0] = 255
        return network(batch)[0][:, 0].tolist()

    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(red_boxes, range(24)))
    assert found == [[[n, row, n + 7, row + 5] for row in range(1 + n % 3)] for n in range(24)]


FIRST_CALLS_TOGETHER = """
import sys, threading, numpy
from concurrent.futures import ThreadPoolExecutor
from insulator.inference.exported import load_exported
network, gate = load_exported(sys.argv[1], runtime="openvino", callers=2).network, threading.Barrier(2)
sys.setswitchinterval(1e-6)
call = lambda _: (gate.wait(), len(network(numpy.zeros((1, 32, 32, 3), "uint8"))))[1]
print(*ThreadPoolExecutor(2).map(call, range(2)))
"""


def test_two_threads_may_make_the_first_call_of_a_process(model):
    assert (
        subprocess.check_output([sys.executable, "-c", FIRST_CALLS_TOGETHER, model], timeout=60).split() == [b"2"] * 2
    )


def test_the_faster_runtime_is_chosen_and_remembered(tmp_path, model, monkeypatch):
    monkeypatch.setattr(runtimes, "user_cache_path", lambda name: tmp_path)
    monkeypatch.setattr(runtimes, "_seconds", lambda runtime, pixels: 1.0 if runtime.name == "onnxruntime" else 2.0)
    assert load_exported(model).runtime == "onnxruntime"
    monkeypatch.delattr(runtimes, "_seconds")
    assert load_exported(model).runtime == "onnxruntime"


def test_a_gpu_is_a_candidate_only_where_its_provider_is_installed(model, monkeypatch):
    runtimes.runtimes_for(model)  # imports it without telemetry
    monkeypatch.setattr("onnxruntime.get_available_providers", lambda: ["CUDAExecutionProvider"])
    assert "onnxruntime-gpu" in runtimes.runtimes_for(model)
    monkeypatch.setattr("onnxruntime.get_available_providers", lambda: ["AzureExecutionProvider"])
    with pytest.raises(InsulatorError, match="not on onnxruntime-gpu"):
        load_exported(model, runtime="onnxruntime-gpu")


def test_a_shipped_preset_goes_by_name(model, monkeypatch):
    monkeypatch.setattr(exported, "SHIPPED", model)
    assert (load_exported("default").spec.size, load_exported("fast").spec.size) == (320, 160)


@pytest.mark.parametrize(
    ("metadata", "message"),
    [({}, "did not write it"), ({"insulator": json.dumps({"version": 99})}, "needs a newer"), (None, "cannot load it")],
)
def test_a_foreign_newer_or_broken_file_is_refused(tmp_path, model, metadata, message):
    graph = onnx.load(model)
    onnx.helper.set_model_props(graph, metadata or {})
    (tmp_path / "other.onnx").write_bytes(graph.SerializeToString()[: 100 if metadata is None else None])
    with pytest.raises(InsulatorError, match=message):
        load_exported(tmp_path / "other.onnx")


@pytest.mark.parametrize("present", ["openvino", "onnxruntime", None])
def test_whichever_runtime_is_installed_is_used(model, monkeypatch, present):
    monkeypatch.setattr(runtimes, "find_spec", lambda name: name == present)
    if present:
        assert load_exported(model).runtime == present
    else:
        with pytest.raises(InsulatorError, match="pip install openvino` or `pip install onnxruntime"):
            load_exported(model)


def test_a_later_launch_gets_the_same_from_the_cache_even_if_that_is_damaged(tmp_path, monkeypatch):
    monkeypatch.setattr(exported, "user_cache_path", lambda name: tmp_path)
    pixels = np.random.default_rng(0).integers(0, 256, (1, *WINDOW, 3), np.uint8)
    first, second = (load_exported(runtime="openvino").network(pixels) for _ in range(2))
    (blob,) = tmp_path.glob("compiled/*.blob")
    blob.chmod(0o600)
    blob.write_bytes(blob.read_bytes()[:1000])
    for later in (second, load_exported(runtime="openvino").network(pixels)):
        assert all(map(np.array_equal, first, later, strict=False))


def test_compiling_leaves_the_locale_as_it_was(monkeypatch):
    def compile_and_forget(*arguments):
        locale.setlocale(locale.LC_CTYPE, "C")
        return compile_model(*arguments)

    before, network = locale.setlocale(locale.LC_CTYPE), load_exported(runtime="openvino").network
    compile_model = type(network._core).compile_model
    monkeypatch.setattr(type(network._core), "compile_model", compile_and_forget)
    network(np.zeros((1, *WINDOW, 3), np.uint8))
    assert locale.setlocale(locale.LC_CTYPE) == before


def test_ctrl_c_does_not_crash_a_program_that_has_dropped_two_models(model):
    program = f"""
import gc, signal
from insulator.inference.exported import load_exported
first, second = (load_exported({str(model)!r}, runtime="openvino") for _ in range(2))
del first
gc.collect()
del second
gc.collect()
signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background starts with it ignored
try:
    signal.raise_signal(signal.SIGINT)
except KeyboardInterrupt:
    print("interrupted")
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "interrupted\n"

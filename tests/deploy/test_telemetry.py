import os
import subprocess
import sys

# The hook ends the process at the first use of a socket, before anything can leave.
SCRIPT = """
import os, sys
from pathlib import Path
sys.addaudithook(lambda event, _: event.startswith("socket.") and event != "socket.gethostname" and os._exit(7))
import numpy as np, onnx
from insulator.inference.runtimes import start_runtime
from insulator.deploy.quantise import quantise

graph = onnx.parser.parse_model('''
    <ir_version: 8, opset_import: ["" : 17]>
    tiny (float[1, 1, 4, 4] pixels) => (float[1, 1, 4, 4] boxes, float[1, 1, 4, 4] scores) <float[1, 1, 1, 1] w = {2}>
    { [first] x = Conv(pixels, w)  [last] boxes = Conv(x, w)  [decode] scores = Sigmoid(boxes) }
''')
pixels = np.ones((1, 1, 4, 4), np.float32)
onnx.save(quantise(graph, pixels, "MINMAX", {"last", "decode"}), sys.argv[1])
for name in ("openvino", "onnxruntime"):
    print(round(float(start_runtime(Path(sys.argv[1]), name, 1)(pixels)[0].mean())))
print(sum(name.startswith("openvino_telemetry.") for name in sys.modules))
"""


def test_quantising_and_running_open_no_socket_and_store_no_identifier(tmp_path):
    """ONNX Runtime's uploader is native, so the hook cannot see it; it shows by the device id that it keeps."""
    (home := tmp_path / "home").mkdir()
    environment = {"HOME": str(home), "PATH": os.environ["PATH"]}  # without CI, which also quietens them
    output = subprocess.check_output([sys.executable, "-c", SCRIPT, tmp_path / "a.onnx"], env=environment, text=True)
    assert output.split()[-3:] == ["4", "4", "0"]
    assert not [path for path in home.rglob("*") if path.is_file()]

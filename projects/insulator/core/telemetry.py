"""OpenVINO, NNCF and ONNX Runtime report to their makers from the moment they are imported, unless stopped here."""

import os
import sys


def silence() -> None:
    """Call this before importing any of the three."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime then never creates its uploader
    # Importing this package now fails, and OpenVINO and NNCF use their own empty stand-ins for it.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

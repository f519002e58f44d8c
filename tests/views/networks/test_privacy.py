"""A default run tells no one. ONNX Runtime's telemetry is native code, so it is watched from outside the process."""

import os
import socket
import subprocess
import sys

import numpy as np
import pytest

from selftaught.views.networks import dinov2
from selftaught.views.networks.runtime import Graph, open_session

FIT_WITH_TINY_NETWORK = """
import sys, time
from selftaught.cli import main
from selftaught.views.networks import dinov2

dinov2.WEIGHTS = dinov2.WEIGHTS._replace(checksums=(("model.safetensors", sys.argv[1]),))
sys.addaudithook(lambda event, details: event in ("socket.connect", "socket.getaddrinfo") and print(event, details))
assert main(["fit", "pile", "--labels", "labels.csv", "--features", "pretrained"]) == 0
assert "onnxruntime" in sys.modules
time.sleep(12)  # its first call comes about ten seconds after a network has run
"""


def test_a_run_with_a_network_makes_no_connection_and_leaves_no_device_id(tmp_path, folder, hub):
    dinov2.WEIGHTS.fetch(download=True)
    (home := tmp_path / "home").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        # A bare environment: one that looks like a CI service's would silence the telemetry by itself.
        environment = {name: os.environ[name] for name in ("PATH", "PYTHONPATH", "HF_HUB_CACHE") if name in os.environ}
        environment |= {"HOME": str(home), "https_proxy": address, "http_proxy": address}
        command = [sys.executable, "-c", FIT_WITH_TINY_NETWORK, dinov2.WEIGHTS.checksums[0][1]]
        printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()
    assert "socket." not in printed and not [path for path in home.rglob("*") if "Microsoft" in path.parts]


def test_our_sessions_report_nothing_where_the_users_program_has_telemetry_on(monkeypatch):
    import onnxruntime

    calls, graph = [], Graph()
    monkeypatch.setattr(onnxruntime, "disable_telemetry_events", lambda: calls.append("silenced"))
    monkeypatch.setattr(onnxruntime, "InferenceSession", lambda *_, **__: calls.append("opened"))
    for _ in range(2):  # the program may turn the events on again in between
        open_session(graph.serialize("x", np.float32, graph.add("Relu", "x")))
    assert calls == ["silenced", "opened"] * 2

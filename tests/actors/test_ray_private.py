"""These fail when Ray moves a private name that we use."""

import ast
import re
import sys
from pathlib import Path

import psutil
import ray
import ray._private.worker
from ray.serve._private.client import ServeControllerClient

from actors import ray_private

ACTORS = Path(ray_private.__file__).parent


def test_no_other_file_uses_a_private_name():
    private = re.compile(r"\bray(?:\.\w+)*\._|from ray\S* import .*\b_|unittest\.mock")
    users = [file.name for file in ACTORS.glob("*.py") if private.search(file.read_text())]
    assert users == ["ray_private.py"]


def test_cluster_errors_are_silenced(monkeypatch, capsys):
    monkeypatch.setattr(ray._private.worker, "_worker_logs_enabled", True)
    error = {"lines": ["A worker died"], "pid": "raylet"}
    ray._private.worker.print_worker_logs(error, sys.stdout)
    ray_private.silence_cluster_errors()
    ray._private.worker.print_worker_logs(error, sys.stdout)
    assert capsys.readouterr().out.count("A worker died") == 1


def test_ray_that_was_imported_first_still_keeps_to_loopback(monkeypatch):
    monkeypatch.setattr(ray._private.ray_constants, "ENABLE_RAY_CLUSTER", True)
    monkeypatch.setattr(ray._private.worker, "_global_node", None)
    monkeypatch.setattr(ray._private.services, "node_ip_address_from_perspective", lambda _: "")
    ray_private.keep_to_loopback()
    assert ray._private.services.get_node_ip_address() == "127.0.0.1"


def test_process_title_is_set_and_kept():
    program = (
        "import psutil, ray._private.worker as worker; from actors import ray_private\n"
        "ray_private.set_process_title('ours')\n"
        "assert worker._changeproctitle\n"
        "ray_private.keep_process_title()\n"
        "with worker._changeproctitle('call', 'idle'):\n"
        "    assert psutil.Process().cmdline()[0].strip() == 'ours'\n"
    )
    assert psutil.Popen([sys.executable, "-c", program]).wait() == 0


def test_hidden_gpus_are_not_counted(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert ray_private.visible_gpus() == 0


def test_names_that_need_a_cluster_exist():
    from ray.serve.context import _get_global_client

    assert callable(ray._private.services.get_webui_url_from_internal_kv)
    assert callable(_get_global_client)
    assert callable(ServeControllerClient.get_serve_details)


def test_names_that_need_vllm_exist():
    """Read from Ray's source, as these modules cannot be imported without vLLM."""
    wanted = [
        (node.module, alias.name)
        for node in ast.walk(ast.parse(Path(ray_private.__file__).read_text()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("ray.llm.")
        for alias in node.names
    ]
    assert wanted
    for module, name in wanted:
        source = Path(ray.__file__).parents[1].joinpath(*module.split(".")).with_suffix(".py")
        assert re.search(rf"^(def {name}\(|{name}\b.* = )", source.read_text(), re.MULTILINE)

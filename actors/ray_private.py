"""Every private name of Ray's that we use, each for something that it has no public way to do."""

from contextlib import nullcontext
from typing import Any

import ray._private.ray_constants
import ray._private.services
import ray._private.worker
import ray._raylet

_worker: Any = ray._private.worker
_services: Any = ray._private.services
_raylet: Any = ray._raylet


def keep_to_loopback() -> None:
    """Ray reads this setting when it is imported, which a program may do before it imports us."""
    ray._private.ray_constants.ENABLE_RAY_CLUSTER = False


def silence_cluster_errors() -> None:
    """Otherwise Ray announces a worker's death on standard output, in the middle of `--json`."""
    _worker._worker_logs_enabled = False


def dashboard_address() -> str | None:
    """HOST:PORT. Publicly, Ray tells it only to the caller of `ray.init`."""
    address: str | None = _services.get_webui_url_from_internal_kv()
    return address


def set_process_title(title: str) -> None:
    _raylet.setproctitle(title)


def keep_process_title() -> None:
    """Otherwise Ray retitles this process around every call that it takes."""
    _worker._changeproctitle = lambda *_: nullcontext()


def visible_gpus() -> int:
    """As Ray would count them, before there is a cluster to ask."""
    from ray._private.accelerators import NvidiaGPUAcceleratorManager

    visible = NvidiaGPUAcceleratorManager.get_current_process_visible_accelerator_ids()
    gpus = NvidiaGPUAcceleratorManager.get_current_node_num_accelerators()
    return gpus if visible is None else min(gpus, len(visible))


def serve_details() -> dict[str, Any]:
    """Unlike `serve.status`, these have the proxy's address and each application's route."""
    from ray.serve.context import _get_global_client

    client = _get_global_client()
    assert client is not None
    details: dict[str, Any] = client.get_serve_details()
    return details


def llm_ingress_parts() -> tuple[Any, Any]:
    """The FastAPI application that `build_openai_app` starts from, and its routes by name."""
    from ray.llm._internal.serve.core.ingress.ingress import DEFAULT_ENDPOINTS, init

    return init(), DEFAULT_ENDPOINTS


def llm_model_card(name: str, config: Any) -> Any:
    from ray.llm._internal.serve.core.configs.openai_api_models import to_model_metadata

    return to_model_metadata(name, config)

"""vLLM through Ray Serve LLM. An application of its own, so the API never waits for it.

`ray.serve.llm` cannot be imported without vLLM, so it is imported where it is used.
"""

import logging
import os
import shutil
import sysconfig
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ray import serve
from ray.serve.schema import ApplicationStatus

from actors import ray_private
from actors.model_guard import guard
from actors.serving import ON_HEAD, QUIET
from cypherfix_core.errors import InputError
from cypherfix_core.llm.routes import Route
from cypherfix_core.llm.vllm import MODEL_VARIABLE, OPTIONS_VARIABLE, SelfHostedModel
from cypherfix_core.masking import mask

APPLICATION = "cypherfix-model"
ROUTE = "/model"
_POLL_SECONDS = 1


def check_machine(model: SelfHostedModel) -> None:
    """Needs no cluster. Without it, Ray would wait for ever for a GPU to be added."""
    _require_vllm()
    gpus = ray_private.visible_gpus()
    if gpus < model.gpus:
        raise InputError(
            f"{model.name}: needs {model.gpus} NVIDIA GPU{'s' * (model.gpus > 1)} and found "
            f"{gpus}; check nvidia-smi and CUDA_VISIBLE_DEVICES, or unset {MODEL_VARIABLE}"
        )
    if missing := _missing_build_tools():
        raise InputError(
            f"{model.name}: vLLM compiles GPU code as it starts; install {', '.join(missing)}"
        )
    _validated(llm_config(model, local=True))


def llm_config(model: SelfHostedModel, *, local: bool) -> dict[str, Any]:
    environment = {"VLLM_NO_USAGE_STATS": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
    if local:
        # Weights would be cached in our cluster's stand-in home, and so fetched at every start.
        environment["HOME"] = str(Path.home())
        environment["VLLM_HOST_IP"] = "127.0.0.1"
    return {
        "model_loading_config": {"model_id": model.name},
        "engine_kwargs": model.engine,
        "runtime_env": {"env_vars": environment},
    }


def application(model: SelfHostedModel, *, local: bool) -> serve.Application:
    """What `build_openai_app` makes, but guarded, and with Chat Completions alone."""
    _require_vllm()
    from ray.serve.llm import build_llm_deployment
    from ray.serve.llm.ingress import OpenAiIngress, make_fastapi_ingress

    config = _validated(llm_config(model, local=local))
    app, endpoints = ray_private.llm_ingress_parts()
    guard(app, model.name, model.window)
    ingress = make_fastapi_ingress(OpenAiIngress, app=app, endpoint_map={"chat": endpoints["chat"]})
    options = OpenAiIngress.get_deployment_options([config])
    options["ray_actor_options"] |= ON_HEAD
    deployment: serve.Deployment = serve.deployment(ingress, **options)
    return deployment.bind(
        llm_deployments={model.name: build_llm_deployment(config)},
        model_cards={model.name: ray_private.llm_model_card(model.name, config)},
    )


def hosting(model: SelfHostedModel, tell: Callable[[str], None]) -> AbstractContextManager[None]:
    logging.disable(logging.INFO)  # Ray would print the deployment's options on the terminal
    return loading(model.name, application(model, local=True), tell)


@contextmanager
def loading(name: str, app: serve.Application, tell: Callable[[str], None]) -> Iterator[None]:
    """Deploys without waiting, as weights can take an hour, and tells how that ended."""
    target = serve.RunTarget(app, APPLICATION, ROUTE, logging_config=QUIET)
    serve.run_many([target], wait_for_applications_running=False)
    tell(f"Loading {name}")
    stopped = threading.Event()

    def watch() -> None:
        while not stopped.wait(_POLL_SECONDS):
            if result := _load_result(name):
                tell(result)
                return

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        stopped.set()
        watcher.join(timeout=5)


def _load_result(name: str) -> str | None:
    found = serve.status().applications[APPLICATION]
    if found.status == ApplicationStatus.RUNNING:
        return f"The model is ready: --model {Route.OPENAI_COMPAT}/{name}"
    if found.status != ApplicationStatus.DEPLOY_FAILED:
        return None
    messages = "\n".join([found.message, *(part.message for part in found.deployments.values())])
    cause = mask(messages.strip()).rpartition("\n")[2]
    return f"{name}: did not load ({cause}); its log is in Ray's dashboard, under Serve"


def _require_vllm() -> None:
    if not (find_spec("vllm") and find_spec("pyarrow")):
        raise InputError(
            f"{MODEL_VARIABLE}: vLLM is not installed; "
            "install CypherFix with its extra (pip install '.[vllm]'), or unset it"
        )


def _missing_build_tools() -> list[str]:
    """vLLM would miss them only after it has fetched and loaded the weights."""
    compilers = filter(None, (os.environ.get("CC"), "gcc", "clang"))
    found = {
        "a C compiler (build-essential)": any(map(shutil.which, compilers)),
        "Python.h (python3-dev)": Path(sysconfig.get_path("include"), "Python.h").exists(),
    }
    if os.environ.get("VLLM_USE_FLASHINFER_SAMPLER") != "0":
        cuda = os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH") or "/usr/local/cuda"
        found["ninja (ninja-build)"] = bool(shutil.which("ninja"))
        found["nvcc (NVIDIA's CUDA Toolkit)"] = any(map(shutil.which, ("nvcc", f"{cuda}/bin/nvcc")))
    return [tool for tool, is_found in found.items() if not is_found]


def _validated(config: dict[str, Any]) -> Any:
    from ray.serve.llm import LLMConfig
    from vllm.tool_parsers import ToolParserManager

    # vLLM would find this out only after it has fetched and loaded the weights.
    engine, parsers = config["engine_kwargs"], ToolParserManager.list_registered()
    if engine["tool_call_parser"] not in parsers and not engine.get("tool_parser_plugin"):
        raise InputError(f"{OPTIONS_VARIABLE}: tool_call_parser is none of {', '.join(parsers)}")
    validated = LLMConfig.model_validate(config)
    try:
        validated.get_engine_config()
    except ValueError as error:
        raise InputError(f"{OPTIONS_VARIABLE}: {error}; see `vllm serve --help`") from error
    return validated

"""Starts coverage.py in each Python of the tests, and says at its exit what it loaded and ran.

It is copied into the sandbox as `sitecustomize`, so it is written for any Python 3, untyped.
"""

# Importing pathlib would slow the start of every Python that the tests run.
# ruff: noqa: PTH118, PTH120, PTH123
# mypy: ignore-errors

import atexit
import json
import os
import sys
import warnings
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec

FOLDER = os.path.dirname(__file__)


def start_coverage(files):
    sys.path.append(os.path.join(FOLDER, "lent"))  # last, so that the project's own copy wins
    import coverage

    measure = coverage.Coverage(data_file=None, config_file=False, include=files)
    measure.set_option("run:dynamic_context", "test_function")
    measure.start()
    # A second measurement would suspend this one.
    if find_spec("pytest_cov") and not os.environ.get("PYTEST_DISABLE_PLUGIN_AUTOLOAD"):
        os.environ["PYTEST_ADDOPTS"] = os.environ.get("PYTEST_ADDOPTS", "") + " --no-cov"
    return measure


def report(plan, measure):
    loaded = {name: getattr(sys.modules.get(name), "__file__", None) for name in plan["modules"]}
    given = os.path.realpath(os.environ.get("CYPHERFIX_VENV") or sys.prefix)
    found = {
        "elsewhere": "" if os.path.realpath(sys.prefix) == given else sys.executable,
        "library": os.path.dirname(os.path.realpath(os.__file__)),
        "loaded": {name: os.path.realpath(path) for name, path in loaded.items() if path},
    }
    if measure:
        warnings.simplefilter("ignore")
        measure.stop()
        data = measure.get_data()
        found["contexts"] = {file: data.contexts_by_lineno(file) for file in plan["measured"]}
    with open(os.path.join(FOLDER, os.urandom(8).hex() + ".report"), "w") as file:
        json.dump(found, file)


def main():
    # This file comes first on the path, and must not take the place of the environment's own.
    spec = PathFinder.find_spec("sitecustomize", [entry for entry in sys.path if entry != FOLDER])
    if spec and spec.loader:
        sys.modules["sitecustomize"] = module = module_from_spec(spec)
        spec.loader.exec_module(module)
    with open(os.path.join(FOLDER, "plan.json")) as file:
        plan = json.load(file)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            measure = plan["measured"] and start_coverage(plan["measured"])
    except Exception:  # this Python is too old for it, and the tests run all the same
        measure = None
    atexit.register(report, plan, measure)


if __name__ == "sitecustomize":
    main()

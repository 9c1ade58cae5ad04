"""Ray actors, and starting the cluster that hosts them.

Ray reads some settings when it is imported, so they are made here, before any module below runs.
"""

import gc
import os

gc.set_threshold(50_000)  # much of a new actor's time went on collecting while it imported

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
# Otherwise a cluster from `ray start` still reports to Ray's makers that it sends no statistics.
os.environ["RAY_USAGE_STATS_REPORT_URL"] = ""
# Despite its name this holds on Linux too: Ray binds to loopback, and probes no public address.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
# Under `uv run`, Ray would upload the current folder and start workers inside it.
os.environ["RAY_ENABLE_UV_RUN_RUNTIME_ENV"] = "0"

# A worker inherits the cluster's stand-in home, but git and the toolchains need the user's.
USER_HOME_VARIABLE = "CYPHERFIX_USER_HOME"
if USER_HOME_VARIABLE in os.environ:
    os.environ["HOME"] = os.environ[USER_HOME_VARIABLE]

ENVIRONMENT_FOLDER_VARIABLE = "CYPHERFIX_ENVIRONMENT_FOLDER"
if ENVIRONMENT_FOLDER_VARIABLE in os.environ:
    from actors.environment import load_environment

    load_environment(os.environ.pop(ENVIRONMENT_FOLDER_VARIABLE))

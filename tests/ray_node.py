"""Runs one node of a cluster on loopback, until its input closes. `tests.nodes` starts it.

`ray start` will not start a worker without looking for the machine's outside address.
"""

import os
import sys

from actors import USER_HOME_VARIABLE  # importing it is what keeps Ray to loopback

if __name__ == "__main__":
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    folder, memory, head, os.environ[USER_HOME_VARIABLE] = sys.argv[1:]
    # By default, Ray takes 15 s to give a node up.
    quick = {"health_check_period_ms": 1000, "health_check_initial_delay_ms": 1000}
    parameters = RayParams(
        node_ip_address="127.0.0.1",
        gcs_address=head or None,
        temp_dir=folder,
        # Nodes that start at the same moment would otherwise pick the same names.
        raylet_socket_name=f"{folder}/raylet-{os.getpid()}",
        plasma_store_socket_name=f"{folder}/store-{os.getpid()}",
        num_cpus=1,
        num_gpus=0,
        memory=int(memory),
        object_store_memory=100 * 2**20,
        include_dashboard=False,
        include_log_monitor=False,
        no_monitor=True,
        node_manager_port=0,
        min_worker_port=0,
        max_worker_port=0,
        dashboard_agent_listen_port=0,
        _system_config=None if head else quick,
    )
    print("\nlistening", Node(parameters, head=not head).gcs_address, flush=True)
    sys.stdin.read()

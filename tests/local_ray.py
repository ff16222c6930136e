"""A Ray cluster on loopback, with two machines that each claim a GPU. Prints its address, and runs until stdin ends."""

import sys

from ray.cluster_utils import Cluster

common = {"object_store_memory": 100_000_000, "node_ip_address": "127.0.0.1"}
cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 0, "include_dashboard": False, **common})
for _ in range(2):
    cluster.add_node(num_cpus=1, num_gpus=1, **common)
print(cluster.address, flush=True)
sys.stdin.read()
cluster.shutdown()

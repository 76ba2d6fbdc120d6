"""Checks that planning takes linear time, in each graph of the benchmark. Usage: PLAIT_BENCH"""

import json
import subprocess
import sys
from collections import defaultdict

# Large graphs miss the processor's caches, which doubles the time. A square would give 100.
MOST_GROWTH = 5

command = [sys.argv[1], "--benchmark_filter=^planning/", "--benchmark_format=json"]
seconds_a_node = defaultdict(list)  # By graph, from the smallest size.
for row in json.loads(subprocess.check_output(command))["benchmarks"]:
    seconds_a_node[row["name"].split("/")[1]].append(row["per_node"])

assert {"chain", "diamonds"} <= seconds_a_node.keys()
for graph, times in seconds_a_node.items():
    print(graph, *(f"{time * 1e6:.2f}" for time in times), "microseconds a node")
    assert len(times) == 3 and max(times) < MOST_GROWTH * times[0], graph

"""Ray needs no network, and looks for none."""

import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = """
import math, os
from autoaxiom_workers.pool import Pool
from autoaxiom_workers.share import Share
from tests.support.cluster import ray_cluster

def compute(address):
    with Pool(address, workers=1) as pool, Share(pool, 60) as share:
        print(share.collect(share.submit(math.isqrt, 49), timeout=120))

compute(None)
with ray_cluster(nodes=2, head_workers=0) as cluster:
    os.environ.update(cluster.environment)
    compute(cluster.environment["RAY_ADDRESS"])

# The kernel counts each attempt to reach an address that it has no route to.
names, values = (line.split() for line in open("/proc/net/snmp") if line.startswith("Ip:"))
print(values[names.index("OutNoRoutes")])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="network namespaces are Linux's")
def test_starting_and_joining_in_a_namespace_with_only_loopback():
    namespace = ["unshare", "--map-root-user", "--net", "sh", "-c"]
    if subprocess.run([*namespace, "ip link set lo up"], capture_output=True).returncode:
        pytest.skip("needs unprivileged user namespaces, and `apt-get install iproute2`")
    command = [*namespace, 'ip link set lo up && exec "$0" -c "$1"', sys.executable, PROGRAM]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.stdout.split() == ["7", "7", "0"], done.stderr

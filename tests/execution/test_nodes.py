"""Two nodes, made of network namespaces, of which one is lost."""

import os
import shutil
import signal
import subprocess

import pytest
from support import kill

AGENT = """\
#!/bin/sh
while [ "${1#-}" != "$1" ]; do shift; done
shift
exec ip netns exec "$OTHER_NODE" unshare --uts sh -c "hostname other-node; $*"
"""


def ip(*words):
    return subprocess.run(["ip", *words], capture_output=True, text=True)


@pytest.fixture
def nodes():
    """Both are namespaces of their own, joined to nothing but each other."""
    names = [f"mpiga-{os.getpid()}-{number}" for number in (1, 2)]
    if not shutil.which("ip") or ip("netns", "add", names[0]).returncode:
        pytest.skip("needs iproute2 and the right to make network namespaces")
    ip("netns", "add", names[1])
    ip(
        "-n",
        names[0],
        "link",
        "add",
        "wire",
        "type",
        "veth",
        "peer",
        "name",
        "wire",
        "netns",
        names[1],
    )
    for number, name in enumerate(names, 1):
        ip("-n", name, "address", "add", f"10.9.0.{number}/24", "dev", "wire")
        for link in ("lo", "wire"):
            ip("-n", name, "link", "set", link, "up")
    yield names
    for name in names:
        ip("netns", "delete", name)


def test_a_run_that_loses_a_node_resumes(project, twin, nodes):
    project.write("agent", AGENT, executable=True)
    fault = "open('hosts.log', 'a').write(os.uname().nodename + '\\n')"
    agent = project.folder / "agent"
    job = project.sphere(fault, stop="generations = 12", fitness="retries = 0").start(
        ranks=4,
        prefix=["ip", "netns", "exec", nodes[0]],
        hosts="10.9.0.1:2,10.9.0.2:2",
        PRTE_MCA_rmaps_default_mapping_policy="slot",
        DELAY=0.03,
        OTHER_NODE=nodes[1],
        OMPI_MCA_btl="self,tcp",
        PRTE_MCA_plm_ssh_agent=agent,
        OMPI_MCA_plm_rsh_agent=agent,
    )
    project.wait_for_calls(35)
    for pid in ip("netns", "pids", nodes[1]).stdout.split():
        os.kill(int(pid), signal.SIGKILL)
    try:
        job.communicate(timeout=20)
    except subprocess.TimeoutExpired:  # a scheduler would end a job whose launcher does not
        kill(job)
    assert "other-node" in (project.folder / "hosts.log").read_text()
    assert project.show()["status"] != "finished"
    project.command(ranks=2)
    twin.sphere(stop="generations = 12").run()
    assert project.outcome() == twin.outcome()

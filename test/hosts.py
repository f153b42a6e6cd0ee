"""Two hosts on a private link, each a network namespace with no route to any other network."""

import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest


class Host:
    """`prefix` runs a command on this host."""

    def __init__(self, pid, address):
        self.pid, self.address = pid, address
        namespaces = ['--user', '--net', '--mount', '--preserve-credentials']
        self.prefix = ['nsenter', f'--target={pid}', *namespaces, f'--wd={Path.cwd()}']

    def run_shell(self, script):
        return subprocess.check_output([*self.prefix, 'sh', '-ec', script], text=True)

    def list_socket_addresses(self):
        """Return the local address of every TCP and UDP socket."""
        return [line.split()[4] for line in self.run_shell('ss -Htuan').splitlines()]

    def count_sent_packets(self):
        lines = Path(f'/proc/{self.pid}/net/dev').read_text().splitlines()
        return next(int(line.split()[10]) for line in lines if line.split()[0] == 'lab:')


@contextmanager
def hold_namespaces(*command):
    """Yield the pid of a process that stays in the namespaces that `command` creates."""
    pipes = {'stdin': subprocess.PIPE, 'stdout': subprocess.PIPE}
    with subprocess.Popen([*command, 'sh', '-c', 'echo; exec cat'], **pipes) as process:
        assert process.stdout.readline()
        yield process.pid


@contextmanager
def create_hosts():
    """Yield a local and a remote host. They share a private /dev/shm."""
    unshare = ['unshare', '--map-root-user', '--net', '--mount']
    probe = 'ip link add name lab type veth && mount -t tmpfs tmpfs /dev/shm'
    if not all(map(shutil.which, ('unshare', 'nsenter', 'ip', 'ss'))):
        pytest.skip('a second host needs unshare, nsenter and iproute2')
    if subprocess.run([*unshare, 'sh', '-c', probe], capture_output=True).returncode:
        pytest.skip('a second host needs permission to create network namespaces and veth pairs')
    with ExitStack() as stack:
        local = Host(stack.enter_context(hold_namespaces(*unshare)), '192.0.2.1')
        local.run_shell('mount -t tmpfs tmpfs /dev/shm')
        remote_pid = stack.enter_context(hold_namespaces(*local.prefix, 'unshare', '--net'))
        remote = Host(remote_pid, '192.0.2.2')
        local.run_shell(f'ip link add name lab type veth peer name lab netns {remote.pid}')
        for host in (local, remote):
            host.run_shell(
                'ip link set lab addrgenmode none || true; '  # no IPv6 traffic from the kernel
                f'ip address add {host.address}/24 dev lab; ip link set lo up; ip link set lab up; '
                'ip route add default dev lab'
            )
        yield local, remote

"""Which hosts can reach the graph. Every process here runs in the namespaces of `hosts`."""

import json
import os
import pty
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
import rig
import yaml
from hosts import create_hosts
from rig import Command, until

from modesuite_ros.share import SHARE

LOOPBACK_PREFIXES = ('127.0.0.1:', '127.0.0.1%', '[::ffff:127.0.0.1]:')
MIDDLEWARE_PREFIXES = ('ROS_', 'RMW_', 'FASTDDS_', 'FASTRTPS_', 'SKIP_DEFAULT_XML')
OPEN_PROFILE = """<dds xmlns="http://www.eprosima.com"><profiles>
<transport_descriptors><transport_descriptor>
<transport_id>all_interfaces</transport_id><type>UDPv4</type>
</transport_descriptor></transport_descriptors>
<participant profile_name="lab" is_default_profile="true"><rtps>
<userTransports><transport_id>all_interfaces</transport_id></userTransports>
</rtps></participant></profiles></dds>"""

# A user's ROS tool. It prints whether it received odometry and discovered spot/stand.
TOOL = """
import sys, rclpy
from nav_msgs.msg import Odometry
from rclpy.wait_for_message import wait_for_message
from std_srvs.srv import Trigger
rclpy.init(args=[])
namespace, timeout_s = sys.argv[1], float(sys.argv[2])
node = rclpy.create_node('tool', namespace=namespace)
discovered = node.create_client(Trigger, 'spot/stand').wait_for_service(timeout_s)
received = discovered and wait_for_message(Odometry, node, 'odometry', time_to_wait=timeout_s)[0]
print(discovered, received, flush=True)
sys.stdin.read()
"""

# A camera driver on default settings. Each image spans many UDP datagrams.
CAMERA_DRIVER = """
import array, time, numpy, rclpy
from sensor_msgs.msg import Image
rclpy.init(args=[])
publisher = rclpy.create_node('driver').create_publisher(Image, '/driver/image', 1)
while True:
    pixels = array.array('B', numpy.random.bytes(640 * 360 * 3))
    publisher.publish(Image(width=640, height=360, step=1920, encoding='rgb8', data=pixels))
    time.sleep(0.05)
"""
CAMERA_READER = """
import os, time
from contextlib import suppress
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.site import discovery_environment
os.environ.update(discovery_environment(None))
from modesuite_ros.camera.topic import ImageTopic, lone_node
with lone_node('reader', '/') as node:
    source, frames = ImageTopic(node, '/driver/image', time.time), []
    while len(frames) < 5:
        with suppress(ModesuiteError):
            frames += filter(None, [source.read(0.1)])
    print(frames[-1].rgb.shape)
"""


@pytest.fixture
def hosts(monkeypatch, tmp_path):
    """Run each `Command` on the local host, from a shell with no middleware settings."""
    for name in [name for name in os.environ if name.startswith(MIDDLEWARE_PREFIXES)]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    with create_hosts() as (local, remote):
        monkeypatch.setattr(rig, 'MODESUITE', [*local.prefix, *rig.MODESUITE])
        yield local, remote


@pytest.fixture
def lab_environment(hosts, tmp_path):
    """Every inherited setting that could extend discovery to the remote host."""
    remote_address = hosts[1].address
    for name in ('DEFAULT_FASTRTPS_PROFILES.xml', 'DEFAULT_FASTDDS_PROFILES.xml'):
        (profile := tmp_path / name).write_text(OPEN_PROFILE)
    (environment_file := tmp_path / 'environment.json').write_text(
        json.dumps({'ROS_DISCOVERY_SERVER': remote_address})
    )
    return {
        'RMW_IMPLEMENTATION': 'rmw_zenoh_cpp',
        'https_proxy': f'http://{remote_address}:3128',
        'no_proxy': '',
        'RMW_FASTRTPS_USE_QOS_FROM_XML': '1',
        'ROS_AUTOMATIC_DISCOVERY_RANGE': 'SUBNET',
        'ROS_LOCALHOST_ONLY': '1',
        'ROS_STATIC_PEERS': remote_address,
        'ROS_DISCOVERY_SERVER': remote_address,
        'ROS_SUPER_CLIENT': 'TRUE',
        'ROS2_EASY_MODE': remote_address,
        'FASTDDS_BUILTIN_TRANSPORTS': 'LARGE_DATA',
        'FASTDDS_ENVIRONMENT_FILE': str(environment_file),
        'FASTDDS_DEFAULT_PROFILES_FILE': str(profile),
        'FASTRTPS_DEFAULT_PROFILES_FILE': str(profile),
    }


@contextmanager
def start_script(host, script, *arguments, **environment):
    """Yield the process, and kill it afterwards."""
    with subprocess.Popen(
        [*host.prefix, sys.executable, '-c', script, *map(str, arguments)],
        env={**os.environ, **environment},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def run_tool(host, namespace, timeout_s=30, **environment):
    """Return whether the tool discovered spot/stand, and whether it received odometry."""
    with start_script(host, TOOL, namespace, timeout_s, **environment) as tool:
        return [word == 'True' for word in tool.stdout.readline().split()]


def assert_loopback_only(host, min_socket_count):
    addresses = host.list_socket_addresses()
    assert len(addresses) >= min_socket_count
    assert not [address for address in addresses if not address.startswith(LOOPBACK_PREFIXES)]
    assert host.count_sent_packets() == 0


def list_shared_memory_files(host):
    """Every ROS process opens the same two LTTng files, whatever its transport."""
    return [name for name in host.run_shell('ls /dev/shm').split() if 'lttng' not in name]


def test_a_simulated_graph_is_reachable_only_from_its_own_host(hosts):
    local, remote = hosts
    with Command('run', 'place', '--episodes', 0, '--json') as run:
        ready = run.ready()
        namespace = ready['namespace']
        assert_loopback_only(local, min_socket_count=20)
        assert not list_shared_memory_files(local)
        assert run_tool(remote, namespace, 4, ROS_STATIC_PEERS=local.address) == [False, False]

        # Each tool is killed with SIGKILL, and the next still receives data.
        for discovery_range in ('SUBNET', 'LOCALHOST'):
            environment = {'ROS_AUTOMATIC_DISCOVERY_RANGE': discovery_range}
            assert run_tool(local, namespace, **environment) == [True, True]
        for pid in ready['pids'].values():
            assert '/dev/shm/fast' not in Path(f'/proc/{pid}/maps').read_text()
        assert 'Error' not in run.text


def test_inherited_settings_leave_the_graph_and_teleop_on_loopback(hosts, lab_environment):
    local, _ = hosts
    controller, terminal = pty.openpty()
    with Command('run', 'place', '--episodes', 0, '--json', environment=lab_environment) as run:
        run.ready()
        with Command('teleop', environment=lab_environment, stdin=terminal) as teleop:
            until(lambda: teleop.text or teleop.process.poll() is not None)
            assert teleop.process.poll() is None, teleop.text
            assert_loopback_only(local, min_socket_count=24)
    os.close(controller)
    os.close(terminal)
    assert 'ignores RMW_IMPLEMENTATION=rmw_zenoh_cpp' in run.text
    assert not list_shared_memory_files(local)


def test_inherited_settings_leave_sim_and_doctor_on_loopback(hosts, lab_environment):
    local, _ = hosts
    with Command('sim', 'curtain', '--json', environment=lab_environment) as sim:
        ready = sim.ready()
        environment = {
            **lab_environment,
            'BOSDYN_CLIENT_USERNAME': ready['spot']['username'],
            'BOSDYN_CLIENT_PASSWORD': ready['spot']['password'],
        }
        options = '--site', ready['site'], '--seconds', 0.5, '--json'
        with Command('doctor', *options, environment=environment) as doctor:
            while doctor.process.poll() is None:
                assert_loopback_only(local, min_socket_count=4)
    checks = {event['name']: event for event in doctor.events if event['event'] == 'check'}
    assert checks['RMW']['status'] == 'warn'
    assert checks['RMW']['detail'].startswith('rmw_fastrtps_cpp')
    assert 'rmw_zenoh_cpp' in checks['RMW']['detail']
    assert 'camera' in checks
    assert not list_shared_memory_files(local)


def test_a_profile_that_does_not_load_stops_the_run(hosts, tmp_path):
    local, _ = hosts
    profile = SHARE / 'config' / 'fastdds.xml'
    (tmp_path / 'corrupt.xml').write_text(profile.read_text().replace('<rtps>', '<rtps><typo/>'))
    local.run_shell(f'mount --bind corrupt.xml "{profile}"')
    with Command('run', 'place') as run:
        assert run.wait() == 1
    assert run.lines[-1].startswith('Fast DDS cannot create a participant on 127.0.0.1')
    assert 'typo' in run.text  # from Fast DDS's own log
    assert 'Traceback' not in run.text
    assert local.count_sent_packets() == 0


def test_subnet_discovery_reaches_the_remote_host(hosts, tmp_path):
    local, remote = hosts
    with Command('sim', 'place', '--json') as sim:
        ready = sim.ready()
        site = yaml.safe_load(Path(ready['site']).read_text())
        (tmp_path / 'site.yaml').write_text(yaml.safe_dump({**site, 'discovery': 'subnet'}))
        login = {
            'BOSDYN_CLIENT_USERNAME': ready['spot']['username'],
            'BOSDYN_CLIENT_PASSWORD': ready['spot']['password'],
        }
        options = '--site', 'site.yaml', '--shadow', '--json'
        with Command('run', 'place', *options, environment=login) as run:
            namespace = run.ready()['namespace']
            assert not list_shared_memory_files(local)
            assert run_tool(remote, namespace) == [True, True]


def test_images_arrive_from_a_driver_on_default_settings(hosts):
    local, _ = hosts
    with start_script(local, CAMERA_DRIVER), start_script(local, CAMERA_READER) as reader:
        assert reader.communicate(timeout=60)[0] == '(360, 640, 3)\n'


def test_an_rmw_that_was_loaded_too_early_is_rejected(monkeypatch):
    from modesuite_ros.camera.topic import lone_node
    from modesuite_ros.errors import ModesuiteError

    monkeypatch.setenv('RMW_IMPLEMENTATION', 'rmw_cyclonedds_cpp')
    with pytest.raises(ModesuiteError, match='loaded rmw_fastrtps_cpp'), lone_node('early', '/'):
        pass

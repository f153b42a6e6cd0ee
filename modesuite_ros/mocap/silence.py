"""Tells, from how far a connection to Motive got, why it brought no frame."""

from typing import TYPE_CHECKING

from modesuite_ros.mocap.natnet import MulticastJoinError

if TYPE_CHECKING:
    from modesuite_ros.mocap.client import NatNetClient


def why_no_frame(client: 'NatNetClient', timeout_s: float) -> str:
    where = f'Motive at {client.settings.host}:{client.settings.command_port}'
    server = client.server
    if isinstance(client.last_error, MulticastJoinError):
        return f'{where} multicasts, and {client.interface} cannot join: set Motive to Unicast.'
    if server is None:
        return (
            f'{where} did not answer within {timeout_s:g} s: start Motive, enable NatNet in its '
            "Streaming settings on this network's interface, and check mocap.host in the site file."
        )
    version = 'NatNet {}.{}'.format(*server.version)
    if client.layout_error:
        return (
            f'{where} announced {version} but sent another layout ({client.layout_error}): '
            'install a released version of Motive.'
        )
    if server.multicast:
        remedy = f'let {server.group} through to {client.interface}, or set Motive to Unicast'
    elif server.multicast is None:
        remedy = 'set Motive to Unicast, or give mocap.multicast_group in the site file'
    else:
        remedy = "put Motive in Live mode, and let its UDP through this machine's firewall"
    return f'{where} answered ({version}) but sent no frame within {timeout_s:g} s: {remedy}.'

"""The site file: the addresses and the calibration of one lab."""

import secrets
import socket
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from modesuite_ros.camera.settings import CameraSettings
from modesuite_ros.control.limits import Fence
from modesuite_ros.discovery import LOOPBACK_ENVIRONMENT, SUBNET_ENVIRONMENT
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.files import expanded
from modesuite_ros.mocap.settings import MocapSettings
from modesuite_ros.settings import Settings, read_settings

LOGIN_VARIABLES = ('BOSDYN_CLIENT_USERNAME', 'BOSDYN_CLIENT_PASSWORD')
LOOPBACK = '127.0.0.1'


class SpotSettings(Settings):
    """The login is never here: it comes from the SDK's environment variables."""

    host: Annotated[str, Field(min_length=1)]
    port: Annotated[int, Field(ge=1, le=65535)] = 443
    certificate: Path | None = None  # None trusts the vendor's own
    min_battery_percent: Annotated[float, Field(ge=5, le=100)] = 15

    @model_validator(mode='before')
    @classmethod
    def _has_no_login(cls, given: Any) -> Any:
        keys = {str(key).strip().lower() for key in given} if isinstance(given, dict) else set()
        if keys & {'user', 'username', 'password'}:
            raise ValueError(
                f'a login is never kept in a file; set {" and ".join(LOGIN_VARIABLES)}'
            )
        return given


class Site(Settings):
    version: Literal[1] = 1
    spot: SpotSettings
    mocap: MocapSettings | None = None  # for a rod or belt
    camera: CameraSettings | None = None  # for an image task
    calibration: Path | None = None  # None: Motive's frame and rigid body are the task's own
    fence: Fence | None = None  # the room; the robot keeps inside both this and the task's fence
    discovery: Literal['localhost', 'subnet'] = 'localhost'
    unstamped_cmd_vel: bool = False  # True: a Twist on cmd_vel drives the robot; False: it holds it
    connect_timeout_s: Annotated[float, Field(gt=0, le=60)] = 3

    @property
    def motive(self) -> MocapSettings:
        if self.mocap is None:
            raise ModesuiteError('The site file has no mocap section, which markers need: add it.')
        return self.mocap


def load_site(path: Path) -> Site:
    """Read a site file. The files that it names are relative to it."""
    site = read_settings(Site, path)

    def beside(name: Path | None) -> Path | None:
        return name and (path.parent / expanded(name)).resolve()

    certificate = beside(site.spot.certificate)
    if certificate and not certificate.is_file():
        raise ModesuiteError(
            f'{path}: spot.certificate: {certificate} is missing; correct the path.'
        )
    spot = site.spot.model_copy(update={'certificate': certificate})
    camera = site.camera and site.camera.model_copy(
        update={'recording': beside(site.camera.recording)}
    )
    return site.model_copy(
        update={'spot': spot, 'camera': camera, 'calibration': beside(site.calibration)}
    )


def discovery_environment(site: Site | None) -> dict[str, str]:
    """Anyone who can discover the graph can move the robot, so only a site file widens it.

    Apply these variables before importing rclpy, which loads the RMW.
    """
    return dict(SUBNET_ENVIRONMENT if site and site.discovery == 'subnet' else LOOPBACK_ENVIRONMENT)


def virtual_site(
    folder: Path, spot_port: int = 0, natnet_port: int = 0, image_topic: str = 'camera/image'
) -> Site:
    """Return a site for the virtual lab to play. The lab makes the certificate as it starts."""
    spot_port = spot_port or _free_port(socket.SOCK_STREAM)
    natnet_port = natnet_port or _free_port(socket.SOCK_DGRAM)
    return Site(
        spot=SpotSettings(host=LOOPBACK, port=spot_port, certificate=folder / 'spot.pem'),
        mocap=MocapSettings(host=LOOPBACK, command_port=natnet_port, body_id=1),
        camera=CameraSettings(topic=image_topic),
    )


def virtual_login() -> dict[str, str]:
    return dict(zip(LOGIN_VARIABLES, ('virtual', secrets.token_hex(8)), strict=True))


def virtual_addresses(site: Site, login: dict[str, str]) -> dict[str, Any]:
    """Return what a client needs to reach a virtual lab, for the `ready` event."""
    username, password = (login[name] for name in LOGIN_VARIABLES)
    spot = site.spot.model_dump(include={'host', 'port', 'certificate'})
    return {
        'spot': {**spot, 'username': username, 'password': password},
        'natnet': site.motive.model_dump(include={'host', 'command_port', 'body_id'}),
    }


def _free_port(kind: socket.SocketKind) -> int:
    """Linux never hands out these by itself, so none is taken before the lab binds it."""
    while True:
        with socket.socket(type=kind) as probe, suppress(OSError):
            probe.bind((LOOPBACK, 61000 + secrets.randbelow(4500)))
            return probe.getsockname()[1]

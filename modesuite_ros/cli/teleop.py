"""`modesuite teleop`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Option

from modesuite_ros.errors import extra


def teleop(
    namespace: Annotated[str | None, Option(help='Which graph, if several run.')] = None,
    site: Annotated[
        Path | None, Option(help='Needed only to reach a graph on another computer.')
    ] = None,
) -> None:
    """Start, stop and drive the robot of a running graph from the keyboard."""
    from modesuite_ros.site import discovery_environment, load_site

    os.environ.update(discovery_environment(load_site(site) if site else None))
    with extra('ros'):
        from modesuite_ros.nodes.keyboard import drive
    drive(namespace)

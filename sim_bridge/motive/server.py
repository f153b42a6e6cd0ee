"""The NatNet server, on loopback."""

import socket
import struct
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from random import Random
from typing import Self

from modesuite_ros import clock
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.mocap.calibration import Z_UP_FROM
from modesuite_ros.mocap.natnet import HEADER, Message, pack
from modesuite_ros.state import Array
from sim_bridge.motive import packets
from sim_bridge.motive.cameras import BODY_ID, BODY_MARKERS, Cameras
from sim_bridge.motive.faults import MotiveFaults

HOST = '127.0.0.1'
CLIENT_TIMEOUT_S = 5.0

Address = tuple[str, int]


class VirtualMotive:
    """Answers requests in a thread of its own, and streams one frame for each call of `send`."""

    host = HOST
    body_id = BODY_ID

    def __init__(
        self,
        port: int = 0,
        faults: MotiveFaults | None = None,
        seed: int = 0,
        multicast: Address | None = None,
    ) -> None:
        self.cameras = Cameras(faults, seed)
        self.on_sent: Callable[[float], None] | None = None  # given Unix time, as a frame leaves
        self._multicast = multicast
        self._random = Random(seed)
        self._clients: dict[Address, float] = {}  # when each was last heard
        self._started_s = clock.steady()
        self._transmit_ticks = 0  # of the previous frame, on a simulated clock
        self._late: SimpleQueue[tuple[float, bytes]] = SimpleQueue()
        self._closed = threading.Event()
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        try:
            self._socket.bind((HOST, port))
        except OSError as error:
            self._socket.close()
            raise ModesuiteError(
                f'The virtual Motive cannot use port {port} ({error.strerror}): choose another.'
            ) from error
        self._socket.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, socket.inet_aton(HOST))
        self.command_port: int = self._socket.getsockname()[1]
        self._threads = [threading.Thread(target=t, daemon=True) for t in (self._serve, self._post)]
        for thread in self._threads:
            thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def faults(self) -> MotiveFaults:
        return self.cameras.faults

    @faults.setter
    def faults(self, faults: MotiveFaults) -> None:
        self.cameras.faults = faults

    @property
    def rate_hz(self) -> float:
        """How often to call `send`."""
        return self.faults.rate_hz

    def send(self, base_position: Array, base_quat_wxyz: Array, points: Array) -> None:
        """Stream one frame of this truth, which is in the task frame and holds now."""
        faults, random = self.faults, self._random
        exposure = self._ticks()
        frame = self.cameras.frame(base_position, base_quat_wxyz, points)
        if faults.silent or random.random() < faults.packet_loss:
            return
        is_malformed = random.random() < faults.malformed
        delay_s = faults.delay_s + random.random() * faults.jitter_s
        transmit = self._ticks()
        if delay_s and clock.is_simulated():
            # The kernel cannot stamp an arrival on this clock, so the packet records its own delay.
            transmit = max(transmit + round(delay_s * packets.TICKS_PER_S), self._transmit_ticks)
            self._transmit_ticks = transmit
        frame = frame._replace(exposure_ticks=exposure, transmit_ticks=transmit)
        packet = packets.frame_packet(frame, faults.natnet_version)
        if is_malformed:
            packet = pack(Message.FRAME, packet[HEADER.size : random.randrange(8, len(packet))])
        if delay_s:
            self._late.put((clock.steady() + delay_s, packet))
        else:
            self._stream(packet)

    def close(self) -> None:
        self._closed.set()
        # Each thread needs something to wake it.
        self._late.put((0, b''))
        self._send(b'', (HOST, self.command_port))
        for thread in self._threads:
            thread.join()
        self._socket.close()

    def _ticks(self) -> int:
        return int((clock.steady() - self._started_s + 5000) * packets.TICKS_PER_S)

    def _listeners(self) -> dict[Address, float]:
        since_s = time.monotonic() - CLIENT_TIMEOUT_S
        return {client: at_s for client, at_s in self._clients.copy().items() if at_s > since_s}

    def _stream(self, packet: bytes) -> None:
        addresses = [self._multicast] if self._multicast else list(self._listeners())
        sent_s = time.time()
        for address in addresses:
            self._send(packet, address)
        if self.on_sent:
            self.on_sent(sent_s)

    def _send(self, packet: bytes, address: Address) -> None:
        with suppress(OSError):  # as over a real network, a packet may simply not arrive
            self._socket.sendto(packet, address)

    def _post(self) -> None:
        """Deliver the delayed frames. As in a switch's queue, none overtakes another."""
        while True:
            due_s, packet = self._late.get()
            if clock.wait(self._closed, due_s - clock.steady()):
                return
            self._stream(packet)

    def _serve(self) -> None:
        while not self._closed.is_set():
            packet, client = self._socket.recvfrom(65536)
            if len(packet) >= HEADER.size and not self.faults.silent:
                message, _ = HEADER.unpack_from(packet)
                if reply := self._answer(message, packet[HEADER.size :], client):
                    self._send(reply, client)

    def _answer(self, message: int, payload: bytes, client: Address) -> bytes | None:
        faults = self.faults
        if message == Message.CONNECT:
            self._clients = {**self._listeners(), client: time.monotonic()}
        elif client in self._clients:
            self._clients[client] = time.monotonic()

        match message:
            case Message.CONNECT | Message.DISCOVERY:
                group, port = self._multicast or (None, 1511)
                return packets.server_info(faults.natnet_version, group, port)
            case Message.KEEP_ALIVE:
                return None
            case Message.DISCONNECT:
                self._clients.pop(client, None)
                return None
            case Message.ECHO if faults.natnet_version >= (3, 0):
                return pack(Message.ECHO_REPLY, payload[:8] + struct.pack('<Q', self._ticks()))
            case Message.REQUEST_DEFINITIONS:
                markers = BODY_MARKERS @ Z_UP_FROM['z' if faults.z_up else 'y'][:3, :3]
                return packets.definitions(faults.natnet_version, 'Spot', BODY_ID, markers)
            case Message.REQUEST:
                answers = {
                    b'FrameRate': struct.pack('<f', faults.rate_hz),
                    b'GetProperty,,Up Axis': b'2\0' if faults.z_up else b'1\0',
                }
                if answer := answers.get(payload.partition(b'\0')[0]):
                    return pack(Message.RESPONSE, answer)
        return pack(Message.NOT_UNDERSTOOD)

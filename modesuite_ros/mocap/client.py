"""The connection to Motive: frames in order, stamped at mid-exposure, across its restarts."""

import socket
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from math import inf
from struct import Struct
from typing import NamedTuple, Self

from modesuite_ros import clock
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.mocap import natnet
from modesuite_ros.mocap.clock import ClockMap
from modesuite_ros.mocap.natnet import (
    Frame,
    MalformedFrameError,
    Message,
    MulticastJoinError,
    PacketError,
    ServerInfo,
    Version,
    pack,
)
from modesuite_ros.mocap.settings import MocapSettings
from modesuite_ros.mocap.silence import why_no_frame

KEEP_ALIVE_S = 0.5
RETRY_S = 0.1
# Frames numbered below the newest are late, unless nothing else has come for this long.
RESTART_S = 0.25

_CONNECT = pack(Message.CONNECT, natnet.SERVER.pack(b'modesuite_ros', 0, 1, 0, 0, 4, 1, 0, 0))
_FRAME_ID = pack(Message.FRAME)[:2]
_ECHO = Struct('<Q')
_ECHO_REPLY = Struct('<4xQQ')
_KNOWN = frozenset(Message)
# Linux stamps each packet as it arrives, so time spent in the socket's queue skews nothing.
_SO_TIMESTAMP = 29
_TIMEVAL = Struct('ll')
_STAMP_SPACE = socket.CMSG_SPACE(_TIMEVAL.size)


class Received(NamedTuple):
    frame: Frame
    stamp_s: float  # mid-exposure, in local Unix time
    packet: bytes


class NatNetClient:
    """Runs in its caller's thread: call `receive` at least once a second to stay connected."""

    def __init__(self, settings: MocapSettings) -> None:
        self.settings = settings
        self.server: ServerInfo | None = None
        self.counters: Counter[str] = Counter()  # what went wrong, by name
        self.last_error: PacketError | None = None
        self.layout_error: MalformedFrameError | None = None  # the first one
        self.clock = ClockMap()
        self.interface = ''  # our address on the network that leads to Motive
        self.arrival_s = -inf  # when the newest frame reached this computer
        self._address = ('', 0)
        self._command: socket.socket | None = None
        self._data: socket.socket | None = None  # for multicast only
        self._wait_s = inf  # the timeout now set on the socket that frames arrive at
        self._upkeep_at_s = -inf
        self._streaming = False  # a frame has come since the last upkeep
        self._number = -inf  # of the newest frame
        self._first: Received | None = None
        self._response: bytes | None = None

    @property
    def version(self) -> Version:
        """What `natnet.decode_frame` needs to read a received packet again."""
        if self.server is None:
            raise ModesuiteError('Motive has not answered yet: call connect() first.')
        return self.server.version

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def connect(self, timeout_s: float = 5.0) -> ServerInfo:
        """Keep trying until a frame has been read, or say which step failed."""
        self.close()
        try:
            self._open()
            self._first = self.receive(timeout_s)
            if self._first is None or self.server is None:
                raise ModesuiteError(why_no_frame(self, timeout_s))
        except BaseException:
            self.close()
            raise
        return self.server

    def receive(self, timeout_s: float) -> Received | None:
        """Wait for the next frame. Bad packets are counted; a lost stream is asked for again."""
        if self._first is not None:
            first, self._first = self._first, None
            return first
        now_s = time.monotonic()
        deadline_s = now_s + timeout_s
        while True:
            if now_s >= self._upkeep_at_s:
                self._keep_up(now_s)
            stream = self._data or self._command
            if stream is None:
                raise ModesuiteError('The NatNet client is closed: call connect() first.')
            wait_s = min(timeout_s, RETRY_S)
            if wait_s != self._wait_s and wait_s > 0:
                # With the kernel's own timeout, a frame costs one system call.
                timeval = _TIMEVAL.pack(0, int(wait_s * 1e6) + 1)
                stream.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, timeval)
                self._wait_s = wait_s
            try:
                if received := self._read(stream, 0 if wait_s > 0 else socket.MSG_DONTWAIT):
                    return received
            except OSError:  # nothing came in time
                pass
            now_s = time.monotonic()
            timeout_s = deadline_s - now_s
            if timeout_s <= 0:
                return None

    def frames(self, duration_s: float) -> Iterator[Received]:
        """Yield the frames that arrive from now on, for this long."""
        start_s, deadline_s = clock.now(), time.monotonic() + duration_s
        while (left_s := deadline_s - time.monotonic()) > 0:
            if (received := self.receive(left_s)) and self.arrival_s >= start_s:
                yield received

    def ask(self, request: str, timeout_s: float = 0.5) -> bytes | None:
        """Return the answer to a text request, such as FrameRate. Frames meanwhile are lost."""
        self._response = None
        self._send(pack(Message.REQUEST, request.encode() + b'\0'))
        deadline_s = time.monotonic() + timeout_s
        while self._response is None and time.monotonic() < deadline_s:
            self.receive(0.02)
            self._read_waiting_replies()
        return self._response or None

    def close(self) -> None:
        if self.server is not None:
            self._send(pack(Message.DISCONNECT))
        for open_socket in filter(None, (self._command, self._data)):
            open_socket.close()
        self._command = self._data = self._first = None

    def _open(self) -> None:
        host, port = self.settings.host, self.settings.command_port
        try:
            with socket.socket(type=socket.SOCK_DGRAM) as probe:
                probe.connect((host, port))  # sends nothing; it asks the kernel for the route
                self._address, self.interface = probe.getpeername(), probe.getsockname()[0]
        except (OSError, UnicodeError, TypeError) as error:
            raise ModesuiteError(
                f'There is no route to Motive at {host!r} ({error}): check the cable, and '
                'mocap.host in the site file.'
            ) from error
        self._command = _stamping_socket()
        self._command.bind((self.interface, 0))
        self.server, self._wait_s = None, inf
        self._number = self._upkeep_at_s = -inf

    def _record_error(self, error: PacketError) -> None:
        self.counters[str(error)] += 1
        self.last_error = error
        if isinstance(error, MalformedFrameError) and self.layout_error is None:
            self.layout_error = error

    def _send(self, packet: bytes) -> None:
        if self._command is not None:
            try:
                self._command.sendto(packet, socket.MSG_DONTWAIT, self._address)
            except OSError:  # a pulled cable shows as missing frames, and may come back
                self.counters['request not sent'] += 1

    def _keep_up(self, now_s: float) -> None:
        self._read_waiting_replies()
        if not self._streaming:
            self._send(_CONNECT)
        if self.server is not None:
            self._send(pack(Message.KEEP_ALIVE))
            self._send_echo()
        self._upkeep_at_s = now_s + (KEEP_ALIVE_S if self._streaming else RETRY_S)
        self._streaming = False

    def _send_echo(self) -> None:
        if self.server is not None and self.server.ticks_per_s:
            self._send(pack(Message.ECHO, _ECHO.pack(round(clock.now() * 1e9))))

    def _read_waiting_replies(self) -> None:
        """In multicast, replies come to a socket that `receive` does not wait on."""
        with suppress(OSError):
            while self._data and self._command:
                self._read(self._command, socket.MSG_DONTWAIT)

    def _read(self, source: socket.socket, flags: int) -> Received | None:
        """Take one packet, or raise OSError if there is none."""
        packet, ((_, _, timeval),), _, (sender, _) = source.recvmsg(65536, _STAMP_SPACE, flags)
        seconds, microseconds = _TIMEVAL.unpack(timeval)
        arrival_s = clock.now() if clock.is_simulated() else seconds + microseconds / 1e6
        try:
            if sender != self._address[0]:
                raise PacketError('packet from another host')
            if not packet.startswith(_FRAME_ID):
                self._read_reply(packet, arrival_s)
            elif self.server is not None:
                return self._read_frame(packet, self.server, arrival_s)
        except PacketError as error:
            self._record_error(error)
        return None

    def _read_frame(self, packet: bytes, server: ServerInfo, arrival_s: float) -> Received:
        frame = natnet.decode_frame(packet, server.version)
        if frame.number <= self._number:
            if frame.number == self._number:
                raise PacketError('duplicate frame')
            if 0 <= arrival_s - self.arrival_s < RESTART_S:
                raise PacketError('frame out of order')
            self._number = frame.number
            self.clock.forget_frames()
            self._send(_CONNECT)
            raise PacketError('stream restarted')
        self._number, self.arrival_s, self._streaming = frame.number, arrival_s, True
        if server.ticks_per_s and frame.exposure_ticks:
            exposure_s = frame.exposure_ticks / server.ticks_per_s
            transmit_s = max(frame.transmit_ticks / server.ticks_per_s, exposure_s)
            stamp_s = exposure_s + self.clock.add_frame(transmit_s, arrival_s)
        else:
            stamp_s = frame.time_s + self.clock.add_frame(frame.time_s, arrival_s, echoed=False)
        return Received(frame, stamp_s, packet)

    def _read_reply(self, packet: bytes, arrival_s: float) -> None:
        if len(packet) < natnet.HEADER.size:
            raise PacketError('packet shorter than a header')
        message, _ = natnet.HEADER.unpack_from(packet)
        if message == Message.SERVER_INFO:
            self._adopt(natnet.decode_server_info(packet))
        elif message == Message.ECHO_REPLY:
            if len(packet) != _ECHO_REPLY.size:
                raise PacketError('echo of the wrong length')
            sent_ns, ticks = _ECHO_REPLY.unpack(packet)
            if not -1e-6 <= arrival_s - sent_ns / 1e9 < 60:
                raise PacketError('echo that we did not send')
            if self.server is not None and self.server.ticks_per_s:
                self.clock.add_echo(sent_ns / 1e9, ticks / self.server.ticks_per_s, arrival_s)
        elif message in (Message.RESPONSE, Message.NOT_UNDERSTOOD):
            self._response = packet[natnet.HEADER.size :] if message == Message.RESPONSE else b''
        elif message not in _KNOWN:
            raise PacketError(f'unknown message {message if message < 256 else "above 255"}')

    def _adopt(self, server: ServerInfo) -> None:
        if server != self.server:
            if self.server is None:  # later on, a bad description must not end reception
                self._refuse_unread(server)
            natnet.check_version(server.version)
            self._join(server)
            self.server, self.clock = server, ClockMap()
        self._send_echo()

    def _refuse_unread(self, server: ServerInfo) -> None:
        try:
            natnet.check_version(server.version)
        except PacketError as error:
            raise ModesuiteError(
                f'Motive at {self.settings.host} answered, but its {error}: use Motive 1.9 to 3.5.'
            ) from error

    def _join(self, server: ServerInfo) -> None:
        """Listen to the multicast group, if there is one, on the interface that leads to Motive."""
        if self._data is not None:
            self._data.close()
        self._data, self._wait_s = None, inf
        if server.multicast is None:
            group, port = self.settings.multicast_group, self.settings.data_port
        else:
            group, port = server.group if server.multicast else None, server.data_port or 0
        if group is None:
            return
        data = _stamping_socket()
        try:
            data.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            data.bind((group, port))
            membership = socket.inet_aton(group) + socket.inet_aton(self.interface)
            data.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, membership)
        except OSError:
            data.close()
            raise MulticastJoinError('multicast group not joined') from None
        self._data = data


def _stamping_socket() -> socket.socket:
    made = socket.socket(type=socket.SOCK_DGRAM)
    made.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMP, 1)
    return made

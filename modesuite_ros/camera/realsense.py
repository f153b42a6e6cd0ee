"""A RealSense on this computer, or a recording of one, through pyrealsense2."""

import os
import time
from functools import partial
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modesuite_ros.camera.frame import Frame, Intrinsics
from modesuite_ros.camera.settings import CameraSettings
from modesuite_ros.errors import ModesuiteError, extra
from modesuite_ros.mocap.clock import ClockMap

os.environ['RS2_RUM_CLOUD_ENABLED'] = '0'  # librealsense's usage reports
with extra('camera'):
    import pyrealsense2 as rs

RETRY_S = 0.5
# After this long without a frame the camera is opened anew. It needs about a second to start.
REOPEN_S = 3.0
EXPOSURE_UNIT_MS = 0.1  # of the colour sensor, as in USB video; the depth sensor's is 0.001
PLUG_IN = 'plug it into a USB 3 port, or name an image topic in camera.topic'


class RealSense:
    """A `Source`. It opens the camera on the first read, and again whenever that was lost."""

    remedy = 'check its cable, and that the port is USB 3'

    def __init__(self, settings: CameraSettings, devices: list[Any] | None = None) -> None:
        """`devices` replaces the list of USB cameras, which no software device can join."""
        self.name = f'the recording {settings.recording}' if settings.recording else 'the RealSense'
        self._settings, self._devices, self._context = settings, devices, rs.context()
        self._serial = settings.serial  # once known it is kept, so that no other camera steps in
        self._pipeline: Any = None
        self._device: Any = None
        self._align = rs.align(rs.stream.color)
        self._error, self._tried_s = '', -inf

    def read(self, timeout_s: float) -> Frame | None:
        if self._pipeline and time.monotonic() > self._heard_s + REOPEN_S:
            self.close()
        if not self._pipeline:
            self._reopen(timeout_s)
        # The pipeline's own wait would block for 15 s on a lost camera; a queue's never does.
        arrived, frames = self._queue.try_wait_for_frame(round(1000 * timeout_s))
        if arrived:
            return self._frame(frames.as_frameset())
        if not (self._settings.recording or self._device.is_connected()):
            self.close()
        return None

    def close(self) -> None:
        if self._pipeline:
            self._pipeline.stop()
        self._pipeline = self._device = None

    def _reopen(self, timeout_s: float) -> None:
        if time.monotonic() < self._tried_s + RETRY_S:
            time.sleep(timeout_s)
            raise ModesuiteError(self._error)
        self._tried_s, self._error = time.monotonic(), f'{self.name} was lost; {self.remedy}'
        try:
            self._open()
        except ModesuiteError as error:
            self._error = str(error)
            raise
        except RuntimeError as error:
            remedy = (
                'give a .db3 file that the RealSense Viewer recorded'
                if self._settings.recording
                else "close other programs that use it, and install librealsense's udev rules"
            )
            reason = ' '.join(str(error).split())[:200]
            self._error = f'cannot open {self.name} ({reason}); {remedy}'
            raise ModesuiteError(self._error) from error

    def _open(self) -> None:
        settings, config, pipeline = self._settings, rs.config(), rs.pipeline(self._context)
        if settings.recording:
            if not settings.recording.is_file():
                raise ModesuiteError(f'{self.name} is missing; correct camera.recording')
            config.enable_device_from_file(str(settings.recording))
            device = config.resolve(rs.pipeline_wrapper(pipeline)).get_device()
        else:
            # Left to find the camera itself, the pipeline waits 15 s for one that is missing.
            device = self._find()
            pipeline.set_device(device)
        sensor = self._enable(config, device, rs.stream.color, rs.format.rgb8)
        if settings.depth:
            self._enable(config, device, rs.stream.depth, rs.format.z16)
        if not settings.recording:
            self._expose(sensor)
        self._queue = rs.frame_queue(1)  # a new frame pushes the old one out
        profile = pipeline.start(config, self._queue)
        found = profile.get_stream(rs.stream.color).as_video_stream_profile().get_intrinsics()
        self._intrinsics = Intrinsics(found.fx, found.fy, found.ppx, found.ppy, tuple(found.coeffs))
        self._pipeline, self._device, self._heard_s = pipeline, device, time.monotonic()
        self._clock, self._captured_s = ClockMap(), -inf

    def _find(self) -> Any:
        listed = self._context.query_devices() if self._devices is None else self._devices
        devices = {
            device.get_info(rs.camera_info.serial_number): device
            for device in listed
            if device.supports(rs.camera_info.serial_number)
        }
        if not self._serial and len(devices) == 1:
            [self._serial] = devices
        if self._serial in devices:
            self.name = f'the RealSense {self._serial}'
            return devices[self._serial]
        missing = f'the RealSense {self._serial} is not' if self._serial else 'no RealSense is'
        if not devices:
            raise ModesuiteError(f'{missing} plugged in; {PLUG_IN}')
        found = f'{missing} plugged in' if self._serial else 'several RealSenses are plugged in'
        raise ModesuiteError(f'{found}; set camera.serial to {" or ".join(sorted(devices))}')

    def _enable(self, config: Any, device: Any, stream: Any, pixels: Any) -> Any:
        """Ask for a stream, and return its sensor. A recording has just one mode."""
        modes = {
            (video.width(), video.height(), video.fps()): sensor
            for sensor in device.query_sensors()
            for profile in sensor.get_stream_profiles()
            if (profile.stream_type(), profile.format()) == (stream, pixels)
            for video in [profile.as_video_stream_profile()]
        }
        if not modes:
            remedy = 'set camera.depth to false' if stream == rs.stream.depth else 'use another'
            raise ModesuiteError(f'{self.name} has no {pixels.name} {stream.name} stream; {remedy}')
        width, height, fps = mode = (*self._settings.size, self._settings.fps)
        if self._settings.recording:
            mode = max(modes)
        if mode not in modes:
            near = sorted(modes, key=lambda m: (abs(m[0] - width) + abs(m[1] - height), -m[2]))
            raise ModesuiteError(
                f'{self.name} has no {stream.name} mode of {width}x{height} at {fps} fps; use a '
                f'USB 3 port, or {" or ".join("{}x{} at {}".format(*each) for each in near[:4])}'
            )
        config.enable_stream(stream, *mode[:2], pixels, mode[2])
        return modes[mode]

    def _expose(self, sensor: Any) -> None:
        """The camera keeps what the last program set, so automatic exposure is asked for too."""
        exposure_ms = self._settings.exposure_ms
        sensor.set_option(rs.option.enable_auto_exposure, exposure_ms is None)
        if exposure_ms:
            sensor.set_option(rs.option.exposure, round(exposure_ms / EXPOSURE_UNIT_MS))
        if sensor.supports(rs.option.auto_exposure_priority):
            sensor.set_option(rs.option.auto_exposure_priority, 0)  # or dim light lowers the rate

    def _frame(self, frames: Any) -> Frame | None:
        colour = frames.get_color_frame()
        # A depth frame that comes alone is delivered with the last colour frame.
        if not colour or (captured_s := colour.get_timestamp() / 1000) == self._captured_s:
            return None
        if captured_s < self._captured_s:  # the camera's clock wrapped, or the recording looped
            self._clock.forget_frames()
        self._captured_s, self._heard_s = captured_s, time.monotonic()
        on_own_clock = colour.get_frame_timestamp_domain() == rs.timestamp_domain.hardware_clock
        if on_own_clock or self._settings.recording:
            captured_s += self._clock.add_frame(captured_s, time.time(), echoed=False)
        depth = partial(self._depth, frames) if self._settings.depth else None
        return Frame(captured_s, np.asarray(colour.get_data()), self._intrinsics, depth)

    def _depth(self, frames: Any) -> NDArray[np.uint16]:
        aligned = self._align.process(frames).get_depth_frame()
        millimetres = np.asarray(aligned.get_data()) * np.float32(1000 * aligned.get_units())
        return np.where(millimetres < 2**16 - 1, millimetres + 0.5, 0).astype(np.uint16)

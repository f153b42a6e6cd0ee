"""A camera made of librealsense's software device, which the library treats as any other."""

import time

import numpy as np
import pyrealsense2 as rs

FOCAL, DEPTH_UNIT_M = 300.0, 0.00025
CLOCK = rs.timestamp_domain


def picture(number, size=(640, 480)):
    """Red and green are ramps, and blue tells the frame's number."""
    rgb = np.full((size[1], size[0], 3), number % 256, np.uint8)
    rgb[..., 0] = np.linspace(0, 255, size[0])
    rgb[..., 1] = np.linspace(0, 255, size[1])[:, None]
    return rgb


class SoftwareCamera:
    def __init__(self, serial='112233445566', size=(640, 480), fps=30, depth=True):
        self.size, self.fps, self.device = size, fps, rs.software_device()
        self.device.register_info(rs.camera_info.serial_number, serial)
        self.colour, self._colour = self._sensor('RGB Camera', rs.stream.color, rs.format.rgb8, 3)
        for option, top in (('enable_auto_exposure', 1), ('auto_exposure_priority', 1)):
            self._option(self.colour, option, top)
        self._option(self.colour, 'exposure', 10000)
        self.streams = [(self.colour, self._colour)]
        if depth:
            sensor, profile = self._sensor('Stereo Module', rs.stream.depth, rs.format.z16, 2)
            sensor.add_read_only_option(rs.option.depth_units, DEPTH_UNIT_M)
            shift = rs.extrinsics()
            shift.rotation, shift.translation = np.eye(3).ravel().tolist(), [0.05, 0, 0]
            profile.register_extrinsics_to(self._colour, shift)
            self.device.create_matcher(rs.matchers.default)
            self.streams.append((sensor, profile))

    @staticmethod
    def _option(sensor, name, top):
        span = rs.option_range()
        span.min, span.max, span.step, span.default = 0, top, 1, 1
        sensor.add_option(getattr(rs.option, name), span)

    def _sensor(self, name, kind, pixels, pixel_bytes):
        lens, stream = rs.intrinsics(), rs.video_stream()
        lens.width, lens.height = stream.width, stream.height = self.size
        lens.fx, lens.fy, lens.ppx, lens.ppy = FOCAL, FOCAL + 1, lens.width / 2, lens.height / 2
        lens.model = rs.distortion.brown_conrady
        stream.type, stream.fmt, stream.bpp, stream.uid = kind, pixels, pixel_bytes, int(kind)
        stream.fps, stream.intrinsics = self.fps, lens
        sensor = self.device.add_sensor(name)
        return sensor, sensor.add_video_stream(stream, True)

    def send(self, number, stamp_s, clock=CLOCK.hardware_clock):
        """Depth shows a wall at 1.5 m."""
        wall = np.full(self.size[::-1], round(1.5 / DEPTH_UNIT_M), np.uint16)
        planes = picture(number, self.size), wall
        for (sensor, profile), pixels in zip(self.streams, planes, strict=False):
            frame = rs.software_video_frame()
            frame.bpp, frame.stride = pixels[0, 0].nbytes, pixels[0].nbytes
            frame.profile, frame.depth_units = profile.as_video_stream_profile(), DEPTH_UNIT_M
            frame.timestamp, frame.domain, frame.frame_number = 1000 * stamp_s, clock, number
            frame.pixels = pixels
            sensor.on_video_frame(frame)

    def record(self, path, frames):
        recorder = rs.recorder(str(path), self.device)
        sensors = recorder.query_sensors()
        for sensor in sensors:
            sensor.open(sensor.get_stream_profiles()[0])
            sensor.start(rs.frame_queue(1))
        for number in range(frames):
            self.send(number, 5000 + number / self.fps)
            time.sleep(1 / self.fps)
        for sensor in sensors:
            sensor.stop()
            sensor.close()
        return path

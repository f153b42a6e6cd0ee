"""Software rendering, which needs no display. Physics alone never loads it."""

import os
import weakref

import mujoco
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.state import Array, Pixels

Colour = tuple[float, float, float, float]
MAX_GEOMS = 1000


class Canvas:
    """Draws a model at its offscreen size, with extra shapes on top. Any thread may call it."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self._model, self._data = model, mujoco.MjData(model)
        width, height = model.vis.global_.offwidth, model.vis.global_.offheight
        # At these sizes, Mesa's own threads cost more than they save.
        os.environ.setdefault('LP_NUM_THREADS', '0')
        try:
            from mujoco.osmesa import GLContext

            self._gl = GLContext(width, height)
        except (ImportError, AttributeError) as error:  # PyOpenGL's ways to miss a library
            raise ModesuiteError(
                f'Cannot draw without OSMesa ({error}): run sudo apt install libosmesa6.'
            ) from error
        with self._gl.as_current():
            self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
            mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        weakref.finalize(self, self._gl.free)  # at exit, while PyOpenGL is still loaded
        self._scene = mujoco.MjvScene(model, MAX_GEOMS)
        self._window = mujoco.MjrRect(0, 0, width, height)

    def close(self) -> None:
        with self._gl.as_current():
            self._context.free()
        self._gl.free()

    def set_texture(self, index: int, pixels: Pixels) -> None:
        self._model.tex(index).data[:] = pixels
        with self._gl.as_current():
            mujoco.mjr_uploadTexture(self._model, self._context, index)

    def begin(self, qpos: Array, camera: mujoco.MjvCamera, cloth: Array | None = None) -> None:
        """`cloth` places the vertices of the model's flex, which is otherwise left out."""
        model, data, everything = self._model, self._data, mujoco.mjtCatBit.mjCAT_ALL
        data.qpos = qpos
        mujoco.mj_kinematics(model, data)
        mujoco.mj_camlight(model, data)
        options = mujoco.MjvOption()
        if cloth is None:
            options.flexgroup[:] = 0
        else:
            data.flexvert_xpos = cloth
        mujoco.mjv_updateScene(model, data, options, None, camera, everything, self._scene)

    def shape(
        self,
        kind: str,
        centre: ArrayLike,
        size: Array,
        axes: Array,
        colour: ArrayLike,
        material: int = -1,
    ) -> mujoco.MjvGeom:
        """`size` is half the extent along each axis. Material i is taken to have texture i."""
        geom = self._scene.geoms[self._scene.ngeom]
        self._scene.ngeom += 1
        code = getattr(mujoco.mjtGeom, f'mjGEOM_{kind.upper()}')
        mujoco.mjv_initGeom(geom, code, size, centre, axes.ravel(), np.array(colour, np.float32))
        geom.size = size
        if material >= 0:
            geom.matid = geom.texid = material
            geom.texuniform, geom.texrepeat = 1, self._model.mat_texrepeat[material]
        return geom

    def ball(self, centre: Array, radius_m: float, colour: Colour) -> mujoco.MjvGeom:
        return self.shape('sphere', centre, np.full(3, radius_m), np.eye(3), colour)

    def tube(self, start: Array, end: Array, radius_m: float, colour: Colour) -> None:
        geom = self.ball(start, radius_m, colour)
        mujoco.mjv_connector(geom, mujoco.mjtGeom.mjGEOM_CAPSULE, radius_m, start, end)

    def picture(self) -> Image.Image:
        pixels = np.empty((self._window.height, self._window.width, 3), np.uint8)
        with self._gl.as_current():
            mujoco.mjr_render(self._window, self._scene, self._context)
            mujoco.mjr_readPixels(pixels, None, self._window, self._context)
        return Image.fromarray(pixels[::-1])

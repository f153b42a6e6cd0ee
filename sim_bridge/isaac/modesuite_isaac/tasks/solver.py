"""Newton's VBD solver, for the robot and the deformable together."""

import warp as wp
from isaaclab_newton.physics.vbd_manager import NewtonVBDManager
from newton import eval_ik


class NewtonReplayManager(NewtonVBDManager):
    """Records a step's kernels once and replays them, as Isaac Lab does on a GPU only.

    On a CPU, launching each kernel from Python costs far more than running it.
    """

    _recording = None

    @classmethod
    def _simulate_physics_only(cls) -> None:
        if cls._recording:
            wp.capture_launch(cls._recording)
            return
        cls._simulate_once()  # allocates the solver's buffers
        with wp.ScopedCapture(force_module_load=False) as capture:
            cls._simulate_once()
        cls._recording = capture.graph

    @classmethod
    def _simulate_once(cls) -> None:
        super()._simulate_physics_only()
        # VBD moves bodies, and leaves the joint angles that an Articulation reads as they were.
        state = cls.get_state_0()
        eval_ik(cls.get_model(), state, state.joint_q, state.joint_qd)

    @classmethod
    def _solver_specific_clear(cls) -> None:
        cls._recording = None

"""What is to be trained, apart from the demonstrations."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.policy.image_interface import Method
from modesuite_ros.tasks import Task
from modesuite_ros.vision.demo import EMPTY, Demo
from modesuite_ros.vision.training.recipe import Recipe

SEEDS_APART = 1_000_000
# No contract has a start from here to 30,000 further, so none is ever judged on what was shown.
FIRST_SEED = SEEDS_APART + 20_000


@dataclass(frozen=True)
class Lesson:
    task: Task
    method: Method
    recipe: Recipe
    target: str | None = None  # the look of the scene that the policy will run in
    seed: int = 0
    command: str = ''  # recorded in the policy

    def to_script(self, given: Sequence[Demo]) -> dict[str, range]:
        """Return the seeds of the demonstrations that are still to be made, by look."""
        recipe = self.recipe
        counts: dict[str, int] = {} if given else {recipe.look: recipe.episodes}
        varied = 'varied' in counts or any(demo.has_look('varied') for demo in given)
        # Among varied looks another room is only one more, unless rooms without the task are seen.
        if recipe.hold and varied and not any(demo.has_look(EMPTY) for demo in given):
            counts[EMPTY] = recipe.empty_episodes
        first = FIRST_SEED + SEEDS_APART * self.seed
        return {look: range(first, first + count) for look, count in counts.items() if count}

    def check(self, given: Sequence[Demo]) -> None:
        """Refuse now what would otherwise show only after minutes of scripting and encoding."""
        looks = sorted({demo.look for demo in given if not demo.has_look(EMPTY)})
        if self.target is not None and not any(map(self.aims_at, given)):
            remedy = f'use {" or ".join(looks)}' if looks else 'add --demos'
            raise ModesuiteError(f"No demonstration has the look '{self.target}': {remedy}.")
        if given and self.to_script(given) and not self.task.training.expert:
            raise ModesuiteError(
                f"The hold needs counter-examples, and the task '{self.task.name}' has no expert "
                'to script them: record a few with --fault look=empty, or give a recipe with '
                'empty_episodes: 0.'
            )

    def compute_digest(self, demos: Sequence[Demo]) -> str:
        """Return a hash of all inputs that the trained network depends on."""
        settings = self.task.model_dump_json(), self.recipe.model_dump_json()
        digest = sha256(repr((settings, self.method, self.target, self.seed)).encode())
        for demo in demos:
            digest.update(repr((demo.source, demo.look)).encode())
            digest.update(b''.join(view.jpeg for view in demo.views))
            for values in (demo.actions, demo.hand, demo.grip_open):
                digest.update(b'' if values is None else values.tobytes())
        return digest.hexdigest()

    def aims_at(self, demo: Demo) -> bool:
        return self.target is not None and demo.has_look(self.target) and not demo.has_look(EMPTY)

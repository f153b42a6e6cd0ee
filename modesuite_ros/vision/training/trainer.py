"""From demonstrations to one policy file."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import torch

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.policy.file import MANIFEST_KEY, Evaluator, Manifest, Policy
from modesuite_ros.policy.image_interface import ImageInterface
from modesuite_ros.policy.saving import save_trained_policy
from modesuite_ros.vision.actions import CHANNELS, HAND_LABELS
from modesuite_ros.vision.demo import EMPTY, Demo
from modesuite_ros.vision.encoder import Encoder
from modesuite_ros.vision.graph import Graph
from modesuite_ros.vision.runner import reference_picture
from modesuite_ros.vision.training.frames import VECTORS, Frames, frames_of, joined
from modesuite_ros.vision.training.learning import Reduction, write_linear
from modesuite_ros.vision.training.lesson import Lesson
from modesuite_ros.vision.training.network import Network
from modesuite_ros.vision.training.novelty import Detector, write_distance
from modesuite_ros.vision.training.recipe import Recipe
from modesuite_ros.vision.training.retrieval import write_retrieval

# The hold's limit comes from comparing each demonstration with the others.
MIN_DEMOS = 3
TEST_HAND = (0.8, 0.0, 0.3, 1.0)

Report = Callable[[str, int, int], None]  # a stage, and how much of it is done, of how much


def train_policy(
    lesson: Lesson,
    demos: Sequence[Demo],
    encoder: Encoder,
    output: Path,
    report: Report = lambda *_: None,
    checkpoint_directory: Path | None = None,
) -> Policy:
    """Train a policy, and save it as `output`. `encoder` has the recipe's settings.

    `checkpoint_directory` must be specific to `lesson` and `demos`: see `Lesson.compute_digest`.
    """
    task, recipe = lesson.task, lesson.recipe
    if task.camera is None:
        raise ModesuiteError(f"The task '{task.name}' has no camera: train it with ppo or sac.")
    taught, aside, empty = _split(lesson, demos, encoder, task.camera.size, report)

    # The network is small: threads gain little, and on a busy computer they spin for each other.
    torch.set_num_threads(1)
    torch.manual_seed(lesson.seed)
    g, width = Graph(), encoder.width + len(HAND_LABELS)
    tokens = g('Reshape', g.part('inputs', 0, encoder.width, axis=1), [recipe.encoder.tokens, -1])
    hand = g.part('inputs', encoder.width, width, axis=1)
    reduction = Reduction(taught, recipe)
    checkpoint = checkpoint_directory and checkpoint_directory / 'action.pth'
    action, reads_hand = _write_action(
        g, tokens, hand, taught, reduction, lesson, report, checkpoint
    )
    distance = write_distance(g, tokens, taught + aside)
    if empty:
        checkpoint = checkpoint_directory and checkpoint_directory / 'detector.pth'
        detector = Detector(
            taught + aside, empty, reduction, partial(report, 'Learning the hold'), checkpoint
        )
        distance = g('Max', distance, detector.write(g, reduction.write(g, tokens)))
    outputs = g('Concat', action, distance, axis=1)
    model = g.model({'inputs': (1, width)}, outputs, (1, len(CHANNELS) + 1))

    network = Evaluator(model.SerializeToString(), output)
    # Rounded, as the manifest is text. The runner compares its own encoder with these features.
    test = np.append(encoder(reference_picture(task.camera.size)), TEST_HAND).round(2)
    manifest = Manifest(
        image=ImageInterface(
            task=task.name,
            camera_size=task.camera.size,
            encoder=encoder.settings,
            method=lesson.method,
            actions=recipe.actions,
            reads_hand=reads_hand,
            holds=recipe.hold,
        ),
        output_clip=1.0,
        provenance={
            'trainer': f'modesuite {lesson.method}',
            'command': lesson.command,
            'recipe': recipe.model_dump(mode='json'),
            'demonstrations': Counter(f'{demo.source}, {demo.look}' for demo in demos),
            'views': len(joined(taught, 'weights')),
            'validation': _validate(network, taught, aside, recipe) if aside else None,
        },
        test_observations=[test.tolist()],
        test_actions=[network.infer(test).tolist()],
    )
    model.metadata_props.add(key=MANIFEST_KEY, value=manifest.model_dump_json())
    return save_trained_policy(model.SerializeToString(), output)


def _split(
    lesson: Lesson, demos: Sequence[Demo], encoder: Encoder, size: tuple[int, int], report: Report
) -> tuple[list[Frames], list[Frames], list[Frames]]:
    """Return the frames to learn from, weighted; those to measure the error on; the empty ones."""
    aimed: list[Frames] = []
    others: list[Frames] = []
    empty: list[Frames] = []
    for count, demo in enumerate(demos, 1):
        try:
            if frames := frames_of(demo, encoder, size, lesson.recipe):
                group = aimed if lesson.aims_at(demo) else others
                (empty if demo.has_look(EMPTY) else group).append(frames)
        except ModesuiteError as error:
            raise ModesuiteError(f'Demonstration {count} of {len(demos)}: {error}') from error
        report('Encoding', count, len(demos))
    if len(aimed + others) < MIN_DEMOS:
        raise ModesuiteError(
            f'Training needs {MIN_DEMOS} demonstrations in which the robot moves, and there are '
            f'{len(aimed + others)}: give more.'
        )
    Random(lesson.seed).shuffle(others)
    count = int(lesson.recipe.validation_share * len(others))
    aside, others = others[:count], others[count:]
    if aimed and others:
        odds = lesson.recipe.target_share / (1 - lesson.recipe.target_share)
        gain = max(1.0, odds * joined(others, 'weights').sum() / joined(aimed, 'weights').sum())
        aimed = [replace(frames, weights=gain * frames.weights) for frames in aimed]
    return aimed + others, aside, empty


def _write_action(
    g: Graph,
    tokens: str,
    hand: str,
    frames: Sequence[Frames],
    reduction: Reduction,
    lesson: Lesson,
    report: Report,
    checkpoint: Path | None,
) -> tuple[str, bool]:
    """Learn the action and add it to the graph. Also return whether it depends on the hand."""
    recipe, reads_hand = lesson.recipe, False
    if lesson.method == 'retrieval' and recipe.metric == 'cosine':
        states = joined(frames, 'class_tokens')
        output = write_retrieval(g, g.part(tokens, 0, 1, axis=0), states, frames, recipe.neighbours)
    else:
        network = Network(frames, reduction, recipe)
        network.learn(frames, partial(report, 'Learning'), checkpoint)
        state = network.write_state(g, reduction.write(g, tokens), hand)
        reads_hand = bool(network.knows.any())
        if lesson.method == 'bc':
            output = write_linear(g, network.head, state)
        else:
            output = write_retrieval(g, state, network.states(frames), frames, recipe.neighbours)
    if recipe.actions == 'discrete':
        return g('Gather', VECTORS, g('ArgMax', output, axis=1, keepdims=0)), reads_hand
    return g('Clip', output, -1.0, 1.0), reads_hand


def _validate(
    network: Evaluator, taught: Sequence[Frames], aside: Sequence[Frames], recipe: Recipe
) -> dict[str, Any]:
    """Return the mean action error on demonstrations kept aside, and that of one fixed action."""
    labels = joined(aside, 'labels')
    wanted = VECTORS[labels.argmax(1)] if recipe.actions == 'discrete' else labels
    views = (row for frames in aside for row in frames.tokens)
    # The file always reads a hand. One at the origin would be unlike any that it has learnt from.
    usual = np.ma.masked_invalid(joined(taught, 'hand')).mean(0).filled(0)
    hands = np.ma.masked_invalid(joined(aside, 'hand')).filled(usual)
    given = np.array(
        [network.infer(np.append(*pair))[:-1] for pair in zip(views, hands, strict=True)]
    )
    return {
        'demonstrations': len(aside),
        'error': round(float(abs(given - wanted).mean()), 4),
        'errors': dict(zip(CHANNELS, abs(given - wanted).mean(0).round(4).tolist(), strict=True)),
        'error_of_a_fixed_action': round(float(abs(np.median(wanted, 0) - wanted).mean()), 4),
    }

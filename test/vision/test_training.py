from dataclasses import replace

import numpy as np
import pytest
import typer
import yaml
from rich.progress import Progress
from typer.testing import CliRunner
from vision.scenes import COLUMNS, TASK, demos, robot, towards, train, view

from modesuite_ros.cli import inspect as inspect_command
from modesuite_ros.cli import train as train_command
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.evaluation.contract import MAX_PER_SEED, SEED_STRIDE
from modesuite_ros.policy import load_policy, make_runner
from modesuite_ros.spot.body import ARM_READY, hand_position
from modesuite_ros.state import View
from modesuite_ros.tasks.task import Training
from modesuite_ros.vision.actions import DISCRETE
from modesuite_ros.vision.encoder import Encoder, EncoderSettings
from modesuite_ros.vision.training.frames import frames_of
from modesuite_ros.vision.training.lesson import Lesson
from modesuite_ros.vision.training.recipe import Recipe, load_recipe

app = typer.Typer()
app.command()(train_command.train)
app.command()(inspect_command.inspect)


def run(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False).stdout


def actions(policy, views, state=None):
    runner, given = make_runner(policy, TASK), []
    for seen in views:
        runner.reset()
        runner.step(seen, state or robot())
        given.append(runner.action)
    return np.array(given)


@pytest.mark.parametrize('method', ['bc', 'retrieval'])
@pytest.mark.parametrize('kind', ['continuous', 'discrete'])
def test_each_method_learns_to_face_the_post_before_a_new_wall(tmp_path, model, method, kind):
    policy = train(model, demos(12), tmp_path / 'p.onnx', method, actions=kind, hold=False)
    wanted = np.array([towards(column) for column in COLUMNS])
    given = actions(load_policy(tmp_path / 'p.onnx'), [view(c, 900 + c) for c in COLUMNS])
    if kind == 'discrete':
        np.testing.assert_array_equal(given, np.sign(wanted))
    assert given == pytest.approx(wanted, abs=0.2 if kind == 'continuous' else 0.5)
    found = policy.provenance['validation']
    assert found['error'] < found['error_of_a_fixed_action'] / 3


def test_plain_retrieval_repeats_the_action_of_the_nearest_class_token(tmp_path, model):
    rng = np.random.default_rng(0)
    shown = demos(4, act=lambda _: rng.uniform(-1, 1, 7))
    plain = {'metric': 'cosine', 'neighbours': 1, 'validation_share': 0, 'hold': False}
    policy = train(model, shown, tmp_path / 'p.onnx', 'retrieval', grid=None, **plain)
    encoder = Encoder(policy.manifest.image.encoder, bfloat16=False)
    bank = np.array([encoder(seen.rgb) for demo in shown for seen in demo.views])
    labels = np.concatenate([demo.actions for demo in shown])
    checked = 0
    for query in rng.normal(size=(30, 32)):
        cosines = bank @ query / np.linalg.norm(bank, axis=1) / np.linalg.norm(query)
        if np.diff(np.sort(cosines))[-1] > 1e-3:  # the file keeps float16
            given = policy.infer(np.append(query, np.zeros(4)))[:7]
            assert given == pytest.approx(labels[cosines.argmax()], abs=1e-3)
            checked += 1
    assert checked > 10


def test_the_hand_is_read_though_some_demonstrations_lack_it_and_have_another_size(tmp_path, model):
    arms = {1.0: ARM_READY, -1.0: ARM_READY - (0, 0.5, 0, 0, 0, 0)}
    shown = demos(3, first=20, scale=2)
    for index, (lift, arm) in enumerate(arms.items()):
        for demo in demos(5, first=5 * index, act=lambda c, z=lift: towards(c) + z * np.eye(7)[5]):
            hand = np.tile(hand_position(arm), (5, 1))
            shown.append(replace(demo, hand=hand, grip_open=np.zeros(5)))
    policy = train(model, shown, tmp_path / 'p.onnx', hold=False)
    for lift, arm in arms.items():
        assert actions(policy, [view(0, 900)], robot(arm))[0, [2, 5]] == pytest.approx(
            [1, lift], abs=0.25
        )


def test_a_few_demonstrations_of_the_target_scene_can_outvote_many(tmp_path, model):
    shown = demos(12) + demos(2, 'My Lab', act=lambda column: -towards(column))
    turns = [
        actions(policy, [view(0, 0)])[0, 2]
        for target in (None, 'my lab')
        for policy in [train(model, shown, tmp_path / 'p.onnx', target=target, target_share=0.8)]
    ]
    assert turns[0] > 0 > turns[1]


def test_pauses_are_dropped_and_a_kept_grip_does_not_hide_the_motion(model):
    rows = [0 * DISCRETE['left'], DISCRETE['grasp'], DISCRETE['grasp'] + DISCRETE['back']]
    rows += [DISCRETE['grasp'], DISCRETE['release'] + DISCRETE['left']]
    demo, encoder = (
        replace(demos(1)[0], actions=np.array(rows)),
        Encoder(EncoderSettings(model=model)),
    )
    frames = frames_of(demo, encoder, (70, 42), Recipe(actions='discrete'))
    assert [list(DISCRETE)[index] for index in frames.labels.argmax(1)] == [
        'grasp',
        'back',
        'release',
    ]


def test_features_are_encoded_once(model, monkeypatch):
    encoder = Encoder(EncoderSettings(model=model, size=(28, 28)))
    first = frames_of(demos(1)[0], encoder, (70, 42), Recipe())
    monkeypatch.delattr(Encoder, '__call__')
    again = frames_of(demos(1)[0], encoder, (70, 42), Recipe())
    np.testing.assert_array_equal(first.tokens, again.tokens)


@pytest.mark.parametrize(
    ('shown', 'words'),
    [
        (demos(2) + demos(2, act=lambda _: np.zeros(7)), 'needs 3 .* there are 2'),
        ([replace(demos(1)[0], views=(View(0, b'junk'),) * 5)], '1 of 1: .* not a whole JPEG'),
    ],
)
def test_unusable_demonstrations_are_named(tmp_path, model, shown, words):
    with pytest.raises(ModesuiteError, match=words):
        train(model, shown, tmp_path / 'p.onnx')
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ('task', 'target', 'words'),
    [
        (TASK, 'lab', "look 'lab': use varied"),
        (TASK.model_copy(update={'training': Training()}), None, 'look=empty'),
    ],
)
def test_a_lesson_that_cannot_be_taught_is_refused_at_once(task, target, words):
    Lesson(task, 'bc', Recipe(), 'Varied').check(demos(3) + demos(1, 'empty'))
    with pytest.raises(ModesuiteError, match=words):
        Lesson(task, 'bc', Recipe(), target).check(demos(3))


@pytest.mark.parametrize('seed', [0, 7])
def test_no_contract_meets_a_scripted_start(seed):
    starts = Lesson(TASK, 'bc', Recipe(episodes=10_000), seed=seed).to_script([])['varied']
    judged = {stage + n for stage in (0, SEED_STRIDE // 2) for n in range(MAX_PER_SEED)}
    assert not judged & {start % SEED_STRIDE for start in starts}


def test_a_recipe_that_names_part_of_the_encoder_keeps_the_rest(tmp_path):
    (tmp_path / 'r.yaml').write_text('encoder: {Model: facebook/dinov2-base}')
    encoder = load_recipe(tmp_path / 'r.yaml').encoder
    assert encoder == Recipe().encoder.model_copy(update={'model': 'facebook/dinov2-base'})


def test_demonstrations_without_a_hand_do_not_spoil_the_measured_error(tmp_path, model):
    hand = {'hand': np.tile(hand_position(ARM_READY), (5, 1)), 'grip_open': np.zeros(5)}
    shown = [replace(demo, **hand) for demo in demos(8)] + demos(8, first=8)
    policy = train(model, shown, tmp_path / 'p.onnx', hold=False, validation_share=0.4)
    found = policy.provenance['validation']
    assert found['error'] < found['error_of_a_fixed_action'] / 3


def test_the_papers_recipe_has_none_of_the_additions():
    recipe = load_recipe('paper')
    assert (recipe.encoder, recipe.actions) == (EncoderSettings(), 'discrete')
    assert (recipe.episodes, recipe.look, recipe.hand, recipe.hold) == (30, 'plain', False, False)


def test_the_command_scripts_demonstrations_and_trains_the_same_from_them(
    tmp_path, monkeypatch, model
):
    monkeypatch.chdir(tmp_path)
    encoder = {'model': model, 'size': [28, 28], 'grid': [2, 2]}
    recipe = {'encoder': encoder, 'episodes': 3, 'empty_episodes': 0, 'every': 30}
    (tmp_path / 'r.yaml').write_text(yaml.safe_dump(recipe))
    monkeypatch.setenv('HOME', str(tmp_path))
    output = run('train curtain --recipe r.yaml --steps 5 --keep ~/kept -o kept/first.onnx')
    assert 'of 3 demonstrations' in output
    files = ' '.join(map(str, sorted(tmp_path.glob('kept/*.npz'))))
    run(f'train curtain --algo BC --recipe r.yaml --steps 5 --demos {files} -o again.onnx')
    first, again = (load_policy(name).manifest for name in ('kept/first.onnx', 'again.onnx'))
    assert first.test_actions == again.test_actions
    text = run('inspect again.onnx')
    assert all(words in text for words in ('hand_z', '2 x 2 cells', '3 (scripted, varied)'))


@pytest.mark.parametrize(
    ('line', 'words'),
    [
        ('place --algo bc', 'no camera: use --algo ppo or sac'),
        ('curtain --algo ppo', 'use --algo bc or retrieval'),
        ('place --demos here', '--demos has no meaning'),
        ('curtain here', 'put --demos before it'),
        ('curtain --demos nowhere', 'no demonstration at nowhere'),
        ('curtain --target lab', 'add --demos'),
        ('curtain --recipe mine', 'no recipe'),
    ],
)
def test_bad_options_are_refused_before_training(tmp_path, monkeypatch, line, words):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ModesuiteError, match=words):
        run(f'train {line}')


def test_an_interrupted_command_continues_to_the_same_policy(tmp_path, monkeypatch, model):
    monkeypatch.chdir(tmp_path)
    encoder = {'model': model, 'size': [28, 28], 'grid': [2, 2]}
    recipe = {'encoder': encoder, 'steps': 130, 'batch': 8, 'hidden': 16, 'hold': False}
    (tmp_path / 'r.yaml').write_text(yaml.safe_dump(recipe))
    for index, demo in enumerate(demos(3)):
        demo.save(tmp_path / 'demos' / f'{index}.npz')
    command, steps = 'train curtain --recipe r.yaml --demos demos -o p.onnx', []
    run(command)
    expected = (tmp_path / 'p.onnx').read_bytes()
    (tmp_path / 'p.onnx').unlink()

    def record_step(self, bar, completed=None, total=None, **_):
        if total == 130:
            steps.append(completed)
            if len(steps) == 110:
                raise KeyboardInterrupt
            if completed == 130:
                (tmp_path / 'p.onnx').write_text('mine')

    monkeypatch.setattr(Progress, 'update', record_step)
    run(command)
    run(command)
    assert steps == [*range(1, 111), *range(101, 131)]
    assert (tmp_path / 'p.onnx').read_bytes() == b'mine'
    assert (tmp_path / 'p.1.onnx').read_bytes() == expected
    assert not list(tmp_path.glob('*checkpoint*'))

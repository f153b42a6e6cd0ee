import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from modesuite_ros.cli.track import track
from modesuite_ros.errors import ModesuiteError
from sim_bridge.ropes.takes import CLEAN, HARD, Motion, film


def rod(spacing=(0.2, 0.3, 0.4), stretch=1):
    times_s = np.arange(600) / 120
    turn, scale = 0.8 * np.sin(2 * times_s), 1 + (stretch - 1) * np.sin(times_s / 2) ** 2
    heading = np.stack([np.cos(turn), np.sin(turn), 0.1 * turn], 1) * scale[:, None]
    points = heading[:, None] * np.cumsum([0, *spacing])[:, None] + [1, 2, 3]
    return Motion(times_s, points, np.array(spacing))


def export(path, motion, profile=CLEAN, up='y'):
    """Write a take as Motive does: in millimetres, with three columns for every id."""
    frames = film(motion, np.random.default_rng(1), profile)
    names = np.unique(np.concatenate([ids for _, _, ids in frames]))
    lines = [
        'Format Version,1.23,Export Frame Rate,120.000000,Length Units,Millimeters\n',
        ',Type' + ',Marker' * 3 * len(names),
        ',Name' + ''.join(f',Unlabeled {name}' * 3 for name in names),
        ',' + ',Position' * 3 * len(names),
        'Frame,Time (Seconds)' + ',X,Y,Z' * len(names),
    ]
    for number, (time_s, markers, ids) in enumerate(frames):
        cells = [',,'] * len(names)
        for column, (x, y, z) in zip(names.searchsorted(ids), 1000 * markers, strict=True):
            cells[column] = f'{x},{z},{-y}' if up == 'y' else f'{x},{y},{z}'
        lines.append(f'{number},{time_s:.3f},' + ','.join(cells))
    path.write_text('\n'.join(lines))
    return path


@pytest.fixture
def command(tmp_path):
    app = typer.Typer()
    app.command()(track)

    def invoke(take, *options, spacing='0.2,0.3,0.4'):
        output = tmp_path / 'points.csv'
        words = [take, '--spacing', spacing, '-o', output, '--no-plot', *options]
        result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        table = np.loadtxt(output, delimiter=',', skiprows=1)
        return table[:, 2] == 1, table[:, 3:].reshape(len(table), -1, 3), result.output

    return invoke


@pytest.mark.parametrize('up', ['y', 'z'])
def test_points_are_written_in_metres_with_z_up(tmp_path, command, up):
    valid, points, summary = command(export(tmp_path / 'a.csv', rod(), up=up), '--up', up)
    lines = (tmp_path / 'points.csv').read_text().splitlines()
    assert lines[0] == 'frame,time_s,valid,x0,y0,z0,x1,y1,z1,x2,y2,z2,x3,y3,z3'
    assert lines[2].startswith('1,0.008333,1,')
    assert valid.all()
    assert 'Valid: 600 frames (100.0%)' in summary
    np.testing.assert_allclose(points, rod().points, atol=0.003)


@pytest.mark.parametrize(('stretch', 'kind'), [(1, 'a rope or rod'), (2, 'a belt')])
def test_a_hard_take_needs_only_the_spacing(tmp_path, command, stretch, kind):
    motion = rod(stretch=stretch)
    valid, points, summary = command(export(tmp_path / 'a.csv', motion, HARD), '--plot')
    assert valid.mean() > 0.9
    assert np.linalg.norm(points - motion.points, axis=2)[valid].max() < 0.1
    assert np.isnan(points[~valid]).all()
    assert kind in summary
    assert (tmp_path / 'points.png').read_bytes().startswith(b'\x89PNG')


@pytest.mark.parametrize(
    'options',
    [('--anchor', '1,2,3'), ('--markers', 'Unlabeled 0, unlabeled 1,Unlabeled 2,Unlabeled 3')],
)
def test_an_anchor_or_labels_order_even_spacing(tmp_path, command, options):
    motion = rod((0.3, 0.3, 0.3))
    _, points, _ = command(export(tmp_path / 'a.csv', motion), *options, spacing='0.3,0.3,0.3')
    np.testing.assert_allclose(points, motion.points, atol=0.003)


@pytest.mark.parametrize(
    ('options', 'message'),
    [
        (['--spacing', '0.3,0.3,0.3'], 'unevenly'),
        (['--spacing', '20cm'], '--spacing takes metres'),
        (['--spacing', '200,300,400'], 'metres'),
        (['--spacing', '0.2,-0.3'], 'greater than 0'),
        (['--stretch', '0.5'], 'stretch'),
        (['--anchor', '1,2'], '--anchor takes metres'),
        (['--markers', 'a,b'], 'must name 4'),
        (['--markers', 'Unlabled 0,b,c,d'], 'nearest: Unlabeled 0'),
        (['-o', 'a.csv'], 'another name'),
        (['-o', 'nowhere/points.csv'], 'folder that exists'),
    ],
)
def test_bad_options_are_refused_and_nothing_is_written(
    tmp_path, monkeypatch, command, options, message
):
    monkeypatch.chdir(tmp_path)
    take = export(tmp_path / 'a.csv', rod())
    with pytest.raises(ModesuiteError, match=message):
        command(take, *options)
    assert list(tmp_path.iterdir()) == [take]


def test_real_takes_without_the_object_are_lost_throughout(shared_data, command):
    for take in (shared_data / 'motive_csv').glob('*/*.csv'):
        valid, _, summary = command(take)
        assert not valid.any(), take
        assert 'Lost for' in summary


@pytest.mark.parametrize('name', ['points.csv', 'points.png'])
def test_only_an_earlier_output_is_replaced(tmp_path, command, name):
    take = export(tmp_path / 'a.csv', rod())
    for _ in range(2):
        command(take, '--plot')
    (tmp_path / name).write_bytes(take.read_bytes())
    with pytest.raises(ModesuiteError, match=f'{name} already exists'):
        command(take, '--plot')
    assert (tmp_path / name).read_bytes() == take.read_bytes()


def test_a_take_of_format_1_1_is_tracked(shared_data, command):
    valid, points, _ = command(shared_data / 'reports' / 'legacy_format_1_1' / 'take.csv')
    expected = [[(x + 0.002 * n, -0.1, 0.8) for x in (0, 0.2, 0.5, 0.9)] for n in range(60)]
    assert valid.all()
    np.testing.assert_allclose(points, expected, atol=1e-5)

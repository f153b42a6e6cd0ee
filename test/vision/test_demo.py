from dataclasses import replace

import numpy as np
import pytest

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.state import View
from modesuite_ros.vision import demo as module
from modesuite_ros.vision.demo import Demo, load_demos

RNG = np.random.default_rng(0)
VIEWS = tuple(View.of(i / 10, RNG.integers(0, 255, (12, 16, 3), np.uint8)) for i in range(3))
DEMO = Demo('curtain', 'teleop', 'lab', VIEWS, RNG.uniform(-1, 1, (3, 7)), np.eye(3), np.ones(3))


def test_a_folder_gives_back_each_demonstration_once(tmp_path):
    first = DEMO.save(tmp_path / 'a.npz')
    replace(DEMO, hand=None, grip_open=None).save(tmp_path / 'more' / 'B.NPZ')
    (tmp_path / '._a.npz').write_bytes(b'what macOS leaves on a memory stick')
    DEMO.save(tmp_path / '.Trash-1000' / 'deleted.npz')
    full, bare = load_demos([tmp_path, first])
    assert (full.task, full.source, full.look, full.views) == ('curtain', 'teleop', 'lab', VIEWS)
    assert (full.actions == DEMO.actions).all()
    assert (full.hand == DEMO.hand).all()
    assert (bare.hand, bare.grip_open) == (None, None)


def test_damage_anywhere_is_named_or_harmless(tmp_path):
    whole = (path := DEMO.save(tmp_path / 'a.npz')).read_bytes()
    refusals = []
    for place in range(0, len(whole), 13):
        for content in (whole[:place], whole[:place] + b'\xfe' + whole[place + 1 :]):
            path.write_bytes(content)
            try:
                assert load_demos([path])[0].views == VIEWS
            except ModesuiteError as error:
                refusals.append(str(error))
    assert all('a.npz' in refusal for refusal in refusals)


def test_a_pickle_is_never_opened(tmp_path):
    class Opens:
        def __reduce__(self):
            return open, (str(tmp_path / 'opened'), 'w')

    np.savez(tmp_path / 'a.npz', about=np.array([Opens()]))
    with pytest.raises(ModesuiteError, match='not a demonstration'):
        load_demos([tmp_path])
    assert not (tmp_path / 'opened').exists()


@pytest.mark.parametrize(
    ('name', 'value', 'words'), [('FORMAT', 0, 'has format 1'), ('MAX_BYTES', 100, 'over 100')]
)
def test_a_newer_or_huge_file_is_refused(tmp_path, monkeypatch, name, value, words):
    DEMO.save(tmp_path / 'a.npz')
    monkeypatch.setattr(module, name, value)
    with pytest.raises(ModesuiteError, match=words):
        load_demos([tmp_path])


@pytest.mark.parametrize(
    ('change', 'words'),
    [
        ({'actions': np.zeros((2, 7))}, r'shape \(3, 7\)'),
        ({'actions': np.full((3, 7), 2.0)}, 'from -1 to 1'),
        ({'hand': np.full((3, 3), np.nan)}, 'hand must be finite'),
        ({'views': ()}, 'at least one view'),
    ],
)
def test_rows_must_fit_together(change, words):
    with pytest.raises(ModesuiteError, match=words):
        replace(DEMO, **change)


@pytest.mark.parametrize('name', ['.', 'a.failed', 'absent.npz'])
def test_a_path_with_nothing_to_learn_from_is_named(tmp_path, name):
    DEMO.save(tmp_path / 'a.failed')
    with pytest.raises(ModesuiteError, match='no demonstration at'):
        load_demos([tmp_path / name])

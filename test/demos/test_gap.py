import numpy as np
import pytest
from PIL import Image
from scipy.spatial import KDTree
from software_camera import picture

from modesuite_ros.demos.gap import measure_gap
from modesuite_ros.demos.pictures import read_images
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.state import View
from modesuite_ros.vision.demo import Demo


def test_points_on_a_line_give_the_distance_worked_by_hand():
    """A is 1 apart. B, at 3 above each point, is 3 away, or the root of 10 without that point."""
    a = np.column_stack((np.arange(50.0), np.zeros(50)))
    gap = measure_gap(a, np.arange(50), a + np.array([0, 3]))
    assert (gap.ratio, gap.outside) == (3, 1)
    assert set(gap.across) <= {3, np.sqrt(10)}


def test_distances_within_equal_those_of_a_k_d_tree():
    a, episodes = np.random.default_rng(0).normal(size=(90, 5)), np.arange(90) // 30
    expected = [KDTree(a[episodes != n]).query(a[episodes == n])[0] for n in range(3)]
    assert measure_gap(a, episodes, a).within == pytest.approx(np.concatenate(expected))


@pytest.mark.parametrize('count', [2, 10])
def test_one_distribution_gives_1_however_few_the_episodes(count):
    """On a plane, twice the points to choose from would bring the nearest 29% nearer."""
    a, b = np.random.default_rng(1).uniform(size=(2, 2000, 2))
    gap = measure_gap(a, np.arange(2000) % count, b)
    assert gap.ratio == pytest.approx(1, abs=0.06)
    assert gap.outside == pytest.approx(0.05, abs=0.02)


def test_near_copies_within_an_episode_do_not_shrink_the_unit():
    a, b = np.random.default_rng(2).normal(size=(2, 300, 8))
    episodes = np.arange(300) // 10
    assert measure_gap(a.repeat(3, 0), episodes.repeat(3), b).ratio == pytest.approx(1, abs=0.06)


def test_a_shift_in_many_dimensions_gives_the_ratio_of_theory():
    """Two unit normal points in d dimensions are about the root of 2d apart."""
    a, b = np.random.default_rng(3).normal(size=(2, 60, 4000))
    assert measure_gap(a, np.arange(60), b + np.sqrt(6)).ratio == pytest.approx(2, abs=0.06)


@pytest.mark.parametrize(('count', 'words'), [(1, 'two images'), (6, 'remove the copies')])
def test_a_set_with_no_spread_is_refused(count, words):
    with pytest.raises(ModesuiteError, match=words):
        measure_gap(np.ones((count, 3)), np.arange(count), np.eye(3))


def test_copies_are_refused_in_spite_of_rounding():
    a = np.random.default_rng(4).normal(size=(10, 40_000))
    with pytest.raises(ModesuiteError, match='remove the copies'):
        measure_gap(np.vstack([a, a]), np.arange(20), a)


def test_pictures_are_read_in_order_upright_and_by_folder(tmp_path):
    for number in range(10):
        Image.fromarray(picture(number, (8, 6))).convert('RGBA').save(
            tmp_path / f'{2 * number}.PNG'
        )
    (tmp_path / '._0.PNG').write_text('left by macOS')
    found = read_images(tmp_path, 100)
    assert [found.rgb(index)[0, 0, 2] for index in range(10)] == list(range(10))
    assert found.episodes.tolist() == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]

    (tmp_path / 'phone').mkdir()
    (exif := Image.Exif())[0x0112] = 6  # taken with the phone upright
    Image.new('L', (8, 6)).save(tmp_path / 'phone' / 'photo.jpg', exif=exif)
    found = read_images(tmp_path, 3)
    assert (found.episodes.tolist(), found.rgb(2).shape) == ([0, 0, 1], (8, 6, 3))


def test_a_photograph_is_cut_to_a_policys_shape_and_not_squashed(tmp_path):
    rgb = np.zeros((48, 64, 3), np.uint8)
    rgb[5:43] = 200
    Image.fromarray(rgb).save(tmp_path / 'photo.png')
    assert np.array_equal(read_images(tmp_path, 10, (32, 18)).rgb(0), np.full((18, 32, 3), 200))


def test_the_holds_counter_examples_count_only_on_their_own(tmp_path):
    views = {look: View.of(0, picture(n, (8, 6))) for n, look in enumerate(('varied', 'empty'))}
    for look, view in views.items():
        Demo('curtain', 'scripted', look, (view,), np.zeros((1, 7))).save(tmp_path / f'{look}.npz')
    assert read_images(tmp_path, 10).pictures == [views['varied']]
    assert read_images(tmp_path / 'empty.npz', 10).pictures == [views['empty']]


def test_no_pictures_and_a_damaged_one_are_named(tmp_path):
    with pytest.raises(ModesuiteError, match='no images at'):
        read_images(tmp_path / 'absent', 10)
    (tmp_path / 'cut.jpg').write_bytes(b'\xff\xd8\xff')
    with pytest.raises(ModesuiteError, match=r'cut\.jpg is damaged'):
        read_images(tmp_path, 10).rgb(0)

import time
from itertools import groupby

import natnet as peer
import numpy as np
import pytest
from streaming import BASE, PATIENCE_S, POINTS, QUAT, connected, streaming, take

from modesuite_ros.errors import ModesuiteError
from sim_bridge.motive import Cameras, MotiveFaults, VirtualMotive, server
from sim_bridge.spot.faults import SpotFaults


def exposures(count, **faults):
    cameras = Cameras(MotiveFaults(**faults))
    return [cameras.markers(POINTS) for _ in range(count)]


def wait_for(client, events, count):
    deadline_s = time.monotonic() + PATIENCE_S
    while len(events) < count and time.monotonic() < deadline_s:
        client.update_sync()
        time.sleep(0.005)
    assert len(events) == count


@pytest.mark.parametrize('version', ['2.10', '3.0', '4.0', '4.1', '4.2'])
def test_the_natnet_package_sees_the_body_move(version):
    frames, definitions, sent = [], [], []
    with VirtualMotive(faults=MotiveFaults(version=version, noise_m=0)) as motive:
        motive.on_sent = sent.append
        client = peer.NatNetClient(command_port=motive.command_port, use_multicast=False)
        client.on_data_frame_received_event.handlers.append(frames.append)
        client.on_data_description_received_event.handlers.append(definitions.append)
        with client:
            client.request_modeldef()
            wait_for(client, definitions, 1)
            for x in (1, 2):
                motive.send(np.array([x, 0.25, 0.5]), QUAT, POINTS)
            wait_for(client, frames, 2)
    assert definitions[0].rigid_bodies[0].id_num == motive.body_id
    assert [frame.rigid_bodies[0].pos for frame in frames] == [(1, 0.5, -0.25), (2, 0.5, -0.25)]
    assert frames[0].rigid_bodies[0].rot == pytest.approx((0, 0.6, 0, 0.8))
    loose = sorted(marker.pos for marker in frames[0].labeled_markers if marker.model_id == 0)
    np.testing.assert_allclose(loose, POINTS[:, [0, 2, 1]] * (1, 1, -1), rtol=1e-6)
    assert len(sent) == 2


def test_clean_markers_are_noisy_and_shuffled():
    seen = np.array([positions for positions, _ in exposures(500)])
    orders = seen[..., 0].argsort(axis=1)
    assert len(set(map(tuple, orders))) == 24
    errors = np.take_along_axis(seen, orders[..., None], axis=1) - POINTS
    assert errors.std() == pytest.approx(0.0005, rel=0.05)


def test_occlusion_has_the_hard_profiles_gaps_and_a_new_id_after_each():
    frames = exposures(20_000, occlusion=0.1, id_changes=True)
    assert np.mean([len(ids) for _, ids in frames]) / 4 == pytest.approx(0.9, abs=0.015)
    first = [ids[positions[:, 0] < 1.1].tolist() for positions, ids in frames]
    runs = [(ids, len(list(run))) for ids, run in groupby(first)]
    gaps_s = [length / 120 for ids, length in runs if not ids]
    assert 0.02 <= min(gaps_s) < 0.05
    assert 0.27 < np.percentile(gaps_s, 97) <= 0.31
    ids = [ids[0] for ids, _ in runs if ids]
    assert len(set(ids)) == len(ids)


def test_ghosts_are_brief_and_near_and_reflections_stay():
    frames = exposures(3000, ghosts=3, reflections=2)
    assert np.mean([len(ids) for _, ids in frames]) == pytest.approx(4 + 3 + 2, abs=0.3)
    _, lives = np.unique(np.concatenate([ids for _, ids in frames]), return_counts=True)
    assert set(lives) == {*range(1, 11), 3000}
    assert (lives == 3000).sum() == 4 + 2
    everything = np.vstack([positions for positions, _ in frames])
    assert abs(everything[:, None] - POINTS).max(axis=2).min(axis=1).max() < 0.303


def test_a_lost_body_is_still_sent_with_its_last_pose():
    cameras = Cameras()
    before = cameras.frame(BASE, QUAT, POINTS)
    cameras.faults = MotiveFaults(body_lost=True)
    after = cameras.frame(BASE + 1, QUAT, POINTS)
    assert after.bodies[0][:8] == before.bodies[0][:8]
    assert after.pose(after.bodies[0][0]) is None


def test_a_silent_client_is_dropped(monkeypatch):
    with streaming() as motive, connected(motive) as client:
        take(client, 1)
        monkeypatch.setattr(server, 'CLIENT_TIMEOUT_S', 0)
        assert any(client.receive(0.1) is None for _ in range(500))


def test_a_port_in_use_is_one_sentence():
    with VirtualMotive() as motive, pytest.raises(ModesuiteError, match='choose another'):
        VirtualMotive(motive.command_port)


def test_faults_have_names_of_their_own_and_versions_may_be_numbers():
    assert not set(MotiveFaults.model_fields) & set(SpotFaults.model_fields)
    versions = [MotiveFaults(version=number).natnet_version for number in (2.10, 3, 4.5)]
    assert versions == [(2, 10), (3, 0), (4, 5)]

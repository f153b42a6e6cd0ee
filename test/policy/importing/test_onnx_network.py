import numpy as np
import onnx
import onnx.parser
import pytest
from policy.samples import make_policy

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.policy.importing import import_policy


def imported(folder, text):
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 17]> network {text}')
    onnx.save(model, folder / 'bare.onnx')
    return import_policy(folder / 'bare.onnx', None, None, folder / 'policy.onnx')


def test_the_last_outputs_are_memory_and_those_between_are_dropped(tmp_path):
    policy = imported(
        tmp_path,
        """(float[n, 2] x, float[n, 2] total) => (float[n, 2] y, float[n, 2] value, float[n, 2] sum)
        { sum = Add(x, total)  y = Neg(sum)  value = Abs(x) }""",
    )
    assert policy.infer_sequence([[1, 2], [10, 20]]).tolist() == [[-1, -2], [-11, -22]]


def test_weights_in_a_side_file_are_taken_in(shared_data, tmp_path):
    original = shared_data / 'checkpoints' / 'rsl_rl_dls_aliengo' / 'policy.onnx'
    onnx.save(
        onnx.load(original), tmp_path / 'bare.onnx', save_as_external_data=True, location='w.data'
    )
    split = import_policy(tmp_path / 'bare.onnx', None, None, tmp_path / 'split.onnx')
    whole = import_policy(original, None, None, tmp_path / 'whole.onnx')
    assert split.manifest.test_actions == whole.manifest.test_actions
    assert split.path.stat().st_size > original.stat().st_size


def test_a_policy_can_be_given_another_interface(tmp_path):
    first = make_policy(tmp_path, None, 58)
    second = import_policy(first.path, None, 'modesuite-place', tmp_path / 'second.onnx')
    assert second.interface.name == 'modesuite-place'
    assert (second.statistics, second.provenance) == (first.statistics, first.provenance)
    np.testing.assert_array_equal(second.infer(np.ones(58)), first.infer(np.ones(58)))


@pytest.mark.parametrize(
    ('text', 'reason'),
    [
        ('(float[1, 2] x) => (float[1, 2] y) { y = RandomNormalLike(x) }', 'samples its actions'),
        ('(double[1, 2] x) => (double[1, 2] y) { y = Neg(x) }', "'x' is not float32"),
        ('(float[1, 3, 8, 8] x) => (float[1, 3, 8, 8] y) { y = Neg(x) }', 'has the shape'),
        ('(float[2] a, float[2] b) => (float[2] y) { y = Add(a, b) }', '2 inputs and 1 outputs'),
        (
            '(float[2] a, float[3] b) => (float[3] y, float[2] z) { y = Neg(b)  z = Neg(a) }',
            "'z' does not fit 'b'",
        ),
        ('(float[1, 2] x) => (float[1, 2] y) { y = Sqrt(x) }', 'not finite'),
    ],
)
def test_a_network_that_cannot_be_a_policy_is_refused(tmp_path, text, reason):
    with pytest.raises(ModesuiteError, match=reason):
        imported(tmp_path, text)

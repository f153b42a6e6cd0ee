import pytest
from evidence import ANYWHERE, write_contract

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.evaluation.contract import load_contract
from modesuite_ros.evaluation.subject import load_subject
from modesuite_ros.share import SHARE

LAB = {'evidence': 'lab', 'trials': {'object_start': ANYWHERE}}


@pytest.mark.parametrize(
    ('values', 'told'),
    [
        ({'gates': []}, 'gates'),
        ({'gates': [{'metric': 'success'}]}, 'give min, max or both'),
        ({'gates': [{'metric': 'success', 'min': 1, 'max': 0}]}, 'nothing can pass'),
        ({'gates': [{'metric': 'success', 'min': float('nan')}]}, 'finite'),
        ({'gates': [{'metric': 'sucess', 'min': 1}]}, "no 'sucess'; use success"),
        ({'gates': [{'metric': 'latency_p99_ms', 'max': 9}]}, 'simulation evidence has no'),
        ({'gates': [{'metric': 'success', 'min': 1, 'scenarios': 'wet'}]}, "no scenario 'wet'"),
        (
            {
                'scenarios': {'dry': {}, 'wet': {}},
                'gates': [{'metric': 'success', 'min': 1, 'scenarios': 'dry'}],
            },
            "none covers the scenario 'wet'",
        ),
        ({'scenarios': {'soft': {'stiffness_factor': [2, 1]}}}, 'lower end first'),
        ({'scope': {'earns': 'parent', 'covers': 'all'}}, 'cannot earn parent'),
        ({'versus': {'needs': 'no_worse'}}, 'no baseline'),
        ({'seeds': [1, 1]}, 'given twice'),
        ({'baseline': 'place_ppo'}, 'also a candidate'),
        ({'baseline': ['a', 'b']}, 'one for each candidate'),
        ({'episodes': 10_000, 'seeds': list(range(11))}, 'over 100,000'),
        ({'evidence': 'lab'}, 'give both or neither'),
        ({**LAB, 'baseline': 'still'}, "no policy 'still'"),
        ({**LAB, 'horizons': {'full_s': 5}}, 'episode_s'),
        ({'rule': 'lenient'}, 'no success rule'),
        ({'candidate': 'missing.onnx'}, "no policy 'missing.onnx'"),
        ({'candidate': ['place_ppo', 'PLACE_PPO']}, 'the same file'),
        ({'version': 2}, 'version'),
        ({'site_speed': 1}, 'site_speed: .*0.5'),
        ({'site_speed': 0.4}, 'site_speed: .*no gate on success'),
        ({**LAB, 'site_speed': 0.4}, "site_speed: .*'evidence: simulation'"),
    ],
)
def test_a_contract_that_could_mislead_is_refused_by_name(tmp_path, values, told):
    with pytest.raises(ModesuiteError, match=rf'deal\.yaml: .*{told}'):
        load_subject(write_contract(tmp_path, **values))


def test_the_manuals_contract_is_valid(tmp_path):
    manual = (SHARE / 'docs' / 'evaluation.md').read_text()
    (tmp_path / 'mine.yaml').write_text(manual.split('```yaml')[1].split('```')[0])
    assert str(load_contract(tmp_path / 'mine.yaml').gates[0]) == '95% interval of success >= 0.8'


def test_the_hash_follows_the_meaning_and_not_the_spelling(tmp_path):
    def sha256(**values):
        return load_contract(write_contract(tmp_path, **values)).sha256

    plain = sha256(gates=[{'metric': 'saturation', 'max': 0.00003}])
    spelled = [{'MAX': '0.003 %', 'Metric': 'Saturation', 'of': 'Every'}]
    assert sha256(gates=spelled, candidate=['place_ppo'], seeds=1) == plain
    assert sha256(gates=[{'metric': 'saturation', 'max': 0.00004}]) != plain

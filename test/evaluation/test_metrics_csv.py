import pytest
from evidence import write_contract
from hypothesis import given
from hypothesis import strategies as st

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.evaluation.contract import load_contract
from modesuite_ros.evaluation.metrics_csv import read_metrics


@pytest.fixture(scope='module')
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp('table')
    gates = [{'metric': 'success', 'min': 1}, {'metric': 'peak_force', 'max': 9}]
    terms = {'gates': gates, 'horizons': {'full_s': 15}}
    contract = load_contract(write_contract(folder, evidence='table', seeds=[1, 2], **terms))

    def read(content):
        (folder / 'a.csv').write_bytes(content if isinstance(content, bytes) else content.encode())
        rows, _ = read_metrics(folder / 'a.csv', contract)
        return [(row.seed, row.metrics['success'], row.metrics['peak_force']) for row in rows]

    return read


@pytest.mark.parametrize(
    'content',
    [
        'seed,success,peak_force\n1,1,1234.5\n2,0,-0.25\n',
        '\ufeffSeed;Success;Peak Force\r\n1;TRUE;1.234,5\r\n;;\r\n2;FALSE;-0,25\r\n',
        'Run of Tuesday\n\nnote,peak-force,seed,success\n"a, b","1,234.5",1.0,yes\n,-25%,2,no',
        'seed\tsuccess\tpeak_force\r1\t1\t1.2345E+03\r2\t0\t\u22120.25\r'.encode('utf-16'),
        'seed,success,peak_force,note\n1,1,1234.5,"two\nlines"\n2,0,"-0.25" ,a 5" rod\n',
        'seed, success, peak_force\n1, 1, 1234.5\nseed, success, peak_force\n2, 0, -0.25\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, content):
    assert read(content) == [(1, 1, 1234.5), (2, 0, -0.25)]


@pytest.mark.parametrize(
    ('content', 'told'),
    [
        ('', "no column is named 'success'"),
        ('success,peak_force\n1,1', "no column 'seed'"),
        ('seed,success,peak_force\n3,1,1', "line 2: the contract has no seed '3'"),
        ('seed,success,peak_force\n1,1,high', "line 2: peak_force is 'high'"),
        ('seed,success,peak_force\n1,1,"1,234"', 'reads two ways'),
        ('seed,success,peak_force\n1,1,0,5', 'more cells than the header'),
        ('seed,success,Success\n1,1,0', 'there twice'),
        ('seed,episode,success\n1,0,1\n1,0,1', 'line 3: episode 0 of place_ppo is there twice'),
        ('seed,success,peak_force\n1,1,1\nTotal,1,1', "line 3: seed is 'Total'"),
        ('seed,success,note\n1,1,"fine\n1,0,fell\n', 'line 2: a quotation is not closed'),
        ('seed,success,note\n1,1,"fine\n1,0,fell\n1,1,"so so"', 'line 2: a quotation is not'),
        ('seed,success,horizon_s\n1,1,15\n1,0,', 'line 3: horizon_s has no value'),
        ('seed,success,note\n1,1,"a\nb"\n1,0.8,', "line 4: success is '0.8'"),
    ],
)
def test_a_table_that_could_be_misread_is_refused(read, content, told):
    with pytest.raises(ModesuiteError, match=told):
        read(content)


def test_the_other_numbers_settle_what_a_lone_mark_means(read):
    assert read('seed;success;peak_force\n1;1;1.400\n1;1;0,5')[0] == (1, 1, 1400)
    assert read('seed;success;peak_force\n1;1;1,400\n1;1;0,5')[0] == (1, 1, 1.4)
    assert read('seed;success;peak_force\n1;1;1,400\n1;1;0.5')[0] == (1, 1, 1400)


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_every_number_comes_back_exactly(read, number):
    assert read(f'seed,success,peak_force\n1,1,{number!r}') == [(1, 1, number)]
    european = f'seed;success;peak_force\n1;1.0;{number!r}'.replace('.', ',')
    assert read(european) == [(1, 1, number)]

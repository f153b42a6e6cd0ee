import pickle
import re
from pathlib import Path

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.evaluation.trials.outcome import classify_stop
from modesuite_ros.stop_codes import StopCode

PAGE = Path(__file__).resolve().parents[1] / 'docs' / 'codes.md'


def test_the_docs_give_every_code_with_its_rig_fault():
    documented = {}
    for line in PAGE.read_text().partition('## Stops')[2].splitlines():
        if line.startswith('| `'):
            codes, _, *fault = (cell.strip(' `') for cell in line.strip('|').split('|'))
            documented |= dict.fromkeys(re.findall(r'\w+', codes), ''.join(fault) or None)
    assert documented == {code.value: classify_stop(code) for code in StopCode}


def test_an_error_keeps_its_code_between_processes():
    error = pickle.loads(pickle.dumps(ModesuiteError('a message', StopCode.FENCE)))
    assert (str(error), error.code) == ('a message', StopCode.FENCE)

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.launch_arguments import check_argument_names
from modesuite_ros.options import HELP

NAMES = st.from_regex(r'[a-z][a-z_]{0,12}', fullmatch=True)


def test_every_unknown_argument_is_named():
    with pytest.raises(ModesuiteError) as error:
        check_argument_names(['site', 'shadow_mode', 'dry_run'], [], 'spot_place.launch.py')
    assert str(error.value).startswith(
        "spot_place.launch.py does not declare 'shadow_mode' (did you mean 'shadow'?), 'dry_run'."
    )


def test_the_arguments_of_a_parent_file_and_of_ros2_launch_are_accepted():
    names = [*HELP, 'rviz', 'speeds', 'launch-prefix', 'launch-prefix-filter']
    check_argument_names(names, ['rviz', 'speeds'], 'parent.launch.py')
    with pytest.raises(ModesuiteError, match="does not declare 'speeds'"):
        check_argument_names(names, ['rviz'], 'parent.launch.py')


@given(name=NAMES.filter(lambda name: name not in HELP), declared_names=st.sets(NAMES))
def test_a_name_is_accepted_only_if_it_is_declared(name, declared_names):
    check_argument_names([name], declared_names | {name}, 'parent.launch.py')
    with pytest.raises(ModesuiteError, match=f"'{name}'"):
        check_argument_names([name], declared_names - {name}, 'parent.launch.py')

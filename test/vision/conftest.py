import os

import pytest

os.environ['HF_HUB_DISABLE_TELEMETRY'] = '1'  # before the tests import transformers


@pytest.fixture(autouse=True, scope='module')
def _scratch_cache(tmp_path_factory):
    """The hub's own cache stays where it is, so that the weights are fetched only once."""
    from huggingface_hub import constants

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv('HF_HUB_CACHE', constants.HF_HUB_CACHE)
        patch.setenv('XDG_CACHE_HOME', str(tmp_path_factory.mktemp('cache')))
        yield


@pytest.fixture(scope='session')
def model(tmp_path_factory):
    from vision.scenes import tiny_model

    return tiny_model(tmp_path_factory.mktemp('dinov2'))

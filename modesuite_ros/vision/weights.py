"""Finds DINOv2's published files: in a folder, in Hugging Face's cache, or else on the hub."""

import os
from concurrent.futures import Future
from pathlib import Path
from threading import Thread

from modesuite_ros.errors import ModesuiteError, extra
from modesuite_ros.files import expanded

CONFIG, WEIGHTS = 'config.json', 'model.safetensors'
FOLDER_VARIABLE = 'MODESUITE_DINOV2'
ANSWER_S = 5.0


def find_weights(model: str) -> Path:
    """Return the folder with both files. The network is used only if this computer lacks them."""
    chosen = os.environ.get(FOLDER_VARIABLE)
    folder = expanded(chosen or model)
    if not (chosen or folder.exists() or folder.is_absolute() or model.startswith('.')):
        return _from_hub(model)
    for name in (CONFIG, WEIGHTS):
        if not (folder / name).is_file():
            raise ModesuiteError(
                f'There is no {folder / name}: set {FOLDER_VARIABLE} to a folder with '
                f"DINOv2's {CONFIG} and {WEIGHTS}."
            )
    return folder


def _from_hub(model: str) -> Path:
    os.environ['HF_HUB_DISABLE_TELEMETRY'] = '1'  # read once, as the library loads
    with extra('vision'):
        import huggingface_hub as hub

    try:
        cached = [hub.try_to_load_from_cache(model, name) for name in (CONFIG, WEIGHTS)]
        if not all(isinstance(path, str) for path in cached):
            _await_answer()
            cached = [hub.hf_hub_download(model, name) for name in (CONFIG, WEIGHTS)]
    except Exception as error:  # the hub's errors and its HTTP client's share no other base
        raise ModesuiteError(
            f"The DINOv2 weights '{model}' are not on this computer, and Hugging Face did not "
            f'give them ({type(error).__name__}): check the name and the network, or set '
            f'{FOLDER_VARIABLE} to a folder with their {CONFIG} and {WEIGHTS}.'
        ) from error
    return Path(str(cached[1])).parent


def _await_answer() -> None:
    """Raise unless the hub answers soon: a download would retry for minutes."""
    from huggingface_hub import constants, get_session

    answer: Future[object] = Future()

    def ask() -> None:
        try:
            answer.set_result(get_session().head(constants.ENDPOINT, timeout=ANSWER_S))
        except Exception as error:
            answer.set_exception(error)

    # No timeout of the client covers a name server that is silent, as on a robot's own network.
    Thread(target=ask, daemon=True).start()
    answer.result(ANSWER_S)

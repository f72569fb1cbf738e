"""Getting the pretrained network's weights: from the model hub once, or from a user's folder."""

import os
from pathlib import Path

from livedet.errors import LivedetError
from livedet.io.files import PathLike

REPOSITORY = "timm/mobilenetv4_conv_small.e2400_r224_in1k"  # Apache-2.0
REVISION = "331fb803779522b685cf942e15f914fb6741c1eb"
FILE = "model.safetensors"


class OfflineError(LivedetError):
    """The network is not in the cache, and the hub cannot be reached."""


def weights_file(place: PathLike | None) -> Path:
    """`place` is the file or its folder. Without one, the hub's cache is filled if need be."""
    if place is None:
        return _from_hub()
    file = Path(place, FILE) if os.path.isdir(place) else Path(place)
    if not file.is_file():
        raise LivedetError(f"there is no {file}; get it from huggingface.co/{REPOSITORY}")
    return file


def _from_hub() -> Path:
    import huggingface_hub  # which is slow to import

    try:  # The file is public, so the user's token stays at home.
        found = huggingface_hub.hf_hub_download(REPOSITORY, FILE, revision=REVISION, token=False)
    except Exception as error:  # the hub, its HTTP client and the disk each have their own
        raise OfflineError(
            f"cannot fetch huggingface.co/{REPOSITORY}; name a folder with its {FILE} "
            "in --pretrained"
        ) from error
    return Path(found)

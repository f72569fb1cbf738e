import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from hypothesis import HealthCheck, settings
from samples import command, write_signs, write_video

import livedet

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.register_profile(
    "fuzz", settings.get_profile("quick"), derandomize=False, max_examples=5000
)
settings.load_profile("quick")

USERS_ENVIRONMENT = dict(os.environ)
NO_HUB = tempfile.TemporaryDirectory()


def pytest_configure():
    """Only tests that ask for `pretrained` get it, so the others do the same online and offline."""
    os.environ.update(HF_HUB_OFFLINE="1", HF_HOME=NO_HUB.name, HF_HUB_CACHE=NO_HUB.name)


def pytest_unconfigure():
    NO_HUB.cleanup()


@pytest.fixture(scope="session", autouse=True)
def strict_children(pytestconfig):
    """A deprecated call fails a command that a test starts, as it would the test."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONWARNINGS", ",".join(pytestconfig.getini("filterwarnings")))
        yield


@pytest.fixture(scope="session")
def pretrained():
    """The folder with the real network, fetched from the model hub as a user's would be."""
    fetch = "from livedet.pretrained.fetching import weights_file; print(weights_file(None))"
    done = subprocess.run(
        [sys.executable, "-c", fetch], env=USERS_ENVIRONMENT, capture_output=True, text=True
    )
    if "OfflineError" in done.stderr:
        pytest.skip("the model hub cannot be reached")
    done.check_returncode()
    return Path(done.stdout.strip()).parent


@pytest.fixture(scope="session")
def detector():
    return livedet.Detector()


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("clip") / "clip.mp4", audio="aac")


@pytest.fixture(scope="session")
def signs(tmp_path_factory):
    return write_signs(tmp_path_factory.mktemp("signs") / "signs")


@pytest.fixture(scope="session")
def sign_model(signs):
    path = signs.parent / "signs.npz"
    livedet.train(signs, progress=False).save(path)
    return path


@pytest.fixture
def display(monkeypatch):
    """A virtual screen, which this process's children use."""
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("Xvfb and xdotool are not installed")
    read, write = os.pipe()
    arguments = ["Xvfb", "-displayfd", str(write), "-screen", "0", "1280x800x24"]
    with subprocess.Popen(arguments, pass_fds=[write], stderr=subprocess.DEVNULL) as server:
        os.close(write)
        with open(read) as number:
            monkeypatch.setenv("DISPLAY", f":{number.readline().strip()}")
        yield
        server.terminate()


@pytest.fixture
def no_display(monkeypatch):
    if not os.path.exists("/proc/self"):
        pytest.skip("only on Linux can a test take the display away")
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def sent(monkeypatch):
    """The frames that a virtual camera with no device behind it is sent."""
    pyvirtualcam = pytest.importorskip("pyvirtualcam", reason="it has no wheel for this Python")
    frames = []
    backend = Mock(send=frames.append, **{"native_fourcc.return_value": None})
    monkeypatch.setattr(pyvirtualcam.camera, "BACKENDS", {"recording": lambda **_: backend})
    return frames


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs the real command in an empty folder, which the test is in too."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        done = subprocess.run(command(*arguments), capture_output=True, text=True, timeout=240)
        return SimpleNamespace(status=done.returncode, out=done.stdout, err=done.stderr)

    return run

from types import SimpleNamespace

import pynvml
import pytest

from jobs.queueing import devices
from jobs.queueing.trainers.watchdog import Usage, Watchdog


@pytest.fixture
def two_cards(monkeypatch):
    """The second reports no load, and a third has fallen off the bus."""

    def card(index):
        if index == 2:
            raise pynvml.NVMLError(pynvml.NVML_ERROR_GPU_IS_LOST)
        return index

    def rates(index):
        if index == 1:
            raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED)
        return SimpleNamespace(gpu=50)

    memory = [SimpleNamespace(used=512 << 20, total=8 << 30), SimpleNamespace(used=0, total=80 << 30)]
    for name, answer in {
        "Init": lambda: None,
        "Shutdown": lambda: None,
        "DeviceGetCount": lambda: 3,
        "DeviceGetHandleByIndex": card,
        "DeviceGetName": ["GeForce GTX 1080", "H100, 80GB"].__getitem__,
        "DeviceGetUUID": ["GPU-aa11", "GPU-bb22"].__getitem__,
        "DeviceGetMemoryInfo": memory.__getitem__,
        "DeviceGetUtilizationRates": rates,
    }.items():
        monkeypatch.setattr(pynvml, f"nvml{name}", answer)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


@pytest.mark.parametrize(
    ("visible", "uuids"),
    [
        (None, ["GPU-aa11", "GPU-bb22"]),
        ("1, 0", ["GPU-bb22", "GPU-aa11"]),
        ("GPU-bb", ["GPU-bb22"]),
        ("0,7,1", ["GPU-aa11"]),
        ("MIG-cc33", ["MIG-cc33"]),
        ("", [None]),
        ("-1", [None]),
    ],
)
def test_devices_follow_cuda_visible_devices_and_fall_back_on_the_cpu(two_cards, monkeypatch, tmp_path, visible, uuids):
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert [device.uuid for device in devices.discover(tmp_path / "cpu.lock")] == uuids


def test_a_card_has_one_lock_for_all_databases(two_cards, tmp_path):
    assert devices.discover(tmp_path / "one.lock") == devices.discover(tmp_path / "other.lock")


def test_readings_give_memory_and_load(two_cards):
    first, second, cpu = devices.readings()
    assert first[:4] == ("GPU 0 (GeForce GTX 1080)", 512 << 20, 8 << 30, 0.5)
    assert (second.name, second.load) == ("GPU 1 (H100, 80GB)", None)
    assert 0 < cpu.memory_used < cpu.memory_total


@pytest.mark.parametrize(
    ("cores", "bytes_a_second", "minutes"),
    [(0.001, 0, 6), (1, 0, 61), (0.001, 20_000, None)],
    ids=["deadlock", "spinning", "slow download"],
)
def test_the_minute_in_which_a_silent_trainer_counts_as_hung(cores, bytes_a_second, minutes):
    watchdog = Watchdog(Usage(0, 0, 0))
    day = (Usage(at, at * cores, at * bytes_a_second) for at in range(60, 86_400, 60))
    assert next((now.at / 60 for now in day if watchdog.hang(now)), None) == minutes

import importlib
import warnings

import pytest
import torch


def pytest_addoption(parser):
    parser.addoption("--big", action="store_true", help="run the cases that need up to 9 GB")
    parser.addoption("--all-opinfo", action="store_true", help="run every OpInfo on vk, in full")
    parser.addoption("--fuzz-first", type=int, default=0, help="the seed of the first random call")
    parser.addoption("--fuzz-count", type=int, default=200, help="random calls of each family")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Once "vk" is registered, PyTorch can run no backward pass on CUDA. So its tests come last."""
    items.sort(key=lambda item: "vk" in item.fixturenames or bool(item.get_closest_marker("vk")))


@pytest.fixture
def big(pytestconfig):
    if not pytestconfig.getoption("big"):
        pytest.skip("needs --big")


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


@pytest.fixture(params=["cpu", "cuda"], scope="session")
def device(request):
    return request.getfixturevalue("cuda") if request.param == "cuda" else "cpu"


@pytest.fixture(scope="session")
def cuda():
    if not torch.cuda.is_available():
        pytest.skip("PyTorch has no GPU")
    return "cuda"


@pytest.fixture(scope="session")
def vk():
    """The module strew.torch.vulkan, with every fallback set to be an error."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        module = importlib.import_module("strew.torch.vulkan")
        if not torch.vk.is_available():
            pytest.skip("there is no Vulkan device")
        torch.empty(0, device="vk")
    module.set_fallback("error")
    return module


@pytest.fixture(params=["cpu", "cuda", pytest.param("vk", marks=pytest.mark.vk)])
def place(request):
    """As `device`, with "vk" too."""
    if request.param != "cpu":
        request.getfixturevalue(request.param)
    return request.param

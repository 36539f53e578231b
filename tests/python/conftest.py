import pytest
import torch


def pytest_addoption(parser):
    parser.addoption("--big", action="store_true", help="run the cases that need up to 9 GB")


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

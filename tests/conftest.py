import os


def pytest_addoption(parser):
    parser.addoption("--gpu", action="store_true", help="let the tests see the machine's GPUs")


def pytest_configure(config):
    # Many tests demand equal bytes, which only the CPU gives.
    if not config.getoption("--gpu"):
        os.environ["CUDA_VISIBLE_DEVICES"] = ""

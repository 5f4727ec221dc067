import pytest


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    from book.pipeline.parallel import default_jobs

    return default_jobs()

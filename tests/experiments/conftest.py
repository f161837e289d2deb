from contextlib import closing

import pytest
from experiments.clusters import Cluster


@pytest.fixture
def cluster(tmp_path, monkeypatch, request):
    if hasattr(request, "param"):
        monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", request.param)
    with closing(Cluster(tmp_path)) as machines:
        yield machines.start(workers=2)


@pytest.fixture
def small_cluster(tmp_path):
    with closing(Cluster(tmp_path)) as machines:
        yield machines.start(workers=1)

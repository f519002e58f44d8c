import pytest

from selftaught.sparse.coding import certified


@pytest.fixture(params=["gram", "no gram"])
def either_path(request, monkeypatch):
    if request.param == "no gram":
        monkeypatch.setattr(certified, "MAX_GRAM_ATOMS", 0)

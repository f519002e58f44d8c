import pytest

from selftaught.sparse.coding import checked


@pytest.fixture(params=["gram", "no gram"])
def either_path(request, monkeypatch):
    if request.param == "no gram":
        monkeypatch.setattr(checked, "MAX_GRAM_ATOMS", 0)

"""Numba's cache goes stale when a kernel's helper in another file changes, so tests key it to all their sources."""

import hashlib
import os
from pathlib import Path

ROOT = Path(__file__).parent
SHARED_BY_KERNELS = "kernels/jit.py", "kernels/lanes.py", "coding/active_set.py"
sources = b"".join((ROOT / "src" / "selftaught" / name).read_bytes() for name in SHARED_BY_KERNELS)
os.environ.setdefault("NUMBA_CACHE_DIR", str(ROOT / ".cache" / "numba" / hashlib.sha256(sources).hexdigest()[:12]))

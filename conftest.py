"""Numba's cache goes stale when a kernel's helper in another file changes, so tests key it to all their sources."""

import hashlib
import os
from pathlib import Path

ROOT = Path(__file__).parent
sources = b"".join(file.read_bytes() for file in sorted((ROOT / "src" / "selftaught" / "solvers").glob("*.py")))
os.environ.setdefault("NUMBA_CACHE_DIR", str(ROOT / ".cache" / "numba" / hashlib.sha256(sources).hexdigest()[:12]))

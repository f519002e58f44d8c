"""A few labels and many unlabeled samples in, a classifier out, by sparse representations."""

import os

import lazy_loader

__version__ = "0.3.0"

# ONNX Runtime reads this once, as it is imported. Without it, it stores a device id and reports to its maker.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# The names in __init__.pyi load on first use, so that the command line starts without Numba or scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""What experiments and benchmarks share: options, a cache of finished cells, and writing into the docs."""

import argparse
import functools
import re
from pathlib import Path

import joblib
import numpy as np

from selftaught.data.samples import ArraySamples

ROOT = Path(__file__).parent.parent


class Run:
    """One invocation. A quick run is tiny, and leaves the docs and the cache alone."""

    def __init__(self, page, description):
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("parts", nargs="*", help="the parts to run; all by default")
        parser.add_argument("--quick", action="store_true", help="a tiny run, whose figures mean nothing")
        parser.add_argument("--fresh", action="store_true", help="recompute cells that are cached")
        parser.add_argument("--scratch", type=Path, default=ROOT / ".cache", help="for cells and unpublished pictures")
        options = parser.parse_args()
        self.parser, self.parts, self.quick, self.fresh = parser, options.parts, options.quick, options.fresh
        self.page, self.scratch = ROOT / "docs" / page, options.scratch / ("quick" if options.quick else "")
        self.scratch.mkdir(parents=True, exist_ok=True)

    def size(self, full, quick):
        return quick if self.quick else full

    def do(self, *parts):
        names = [part.__name__ for part in parts]
        if unknown := set(self.parts) - set(names):
            self.parser.error(f"no part is named {', '.join(unknown)}; there are {', '.join(names)}")
        for part in parts:
            if part.__name__ in (self.parts or names):
                part()

    def cell(self, function):
        """Keep each result on disk, so that a stopped run resumes."""

        @functools.cache
        def cached(*arguments):
            file = self.scratch / self.page.stem / f"{function.__name__}-{joblib.hash(repr(arguments))}.joblib"
            if file.exists() and not (self.fresh or self.quick):
                return joblib.load(file)
            result = function(*arguments)
            file.parent.mkdir(exist_ok=True)
            joblib.dump(result, file.with_suffix(".draft"))
            file.with_suffix(".draft").replace(file)
            return result

        return cached

    def table(self, name, header, rows):
        """Print a table, and put it between its two markers in the page."""
        lines = [header, ["---"] * len(header), *rows]
        text = "\n".join("| " + " | ".join(map(str, cells)) + " |" for cells in lines)
        print(f"\n{name}\n{text}", flush=True)
        if not self.quick and self.page.exists():
            marked = re.compile(rf"(<!-- table: {name} -->\n).*?(<!-- end -->)", re.DOTALL)
            page = marked.sub(lambda match: f"{match[1]}\n{text}\n\n{match[2]}", self.page.read_text("utf-8"))
            self.page.write_text(page, "utf-8")

    def picture(self, name, figure, publish=True):
        """Pictures of faces and photos are not ours to publish, so they stay in the scratch folder."""
        folder = ROOT / "docs" / "pictures" if publish and not self.quick else self.scratch
        folder.mkdir(exist_ok=True)
        figure.savefig(folder / f"{name}.png", dpi=100)
        print(f"drew {folder / name}.png")


def embed(model, X):
    """The samples in a few-label model's leading space."""
    return model._features_of(ArraySamples(X))


def spread(values, scale=100, digits=1):
    """The mean and standard deviation."""
    values = scale * np.asarray(values, float)
    return f"{values.mean():.{digits}f} ± {values.std(ddof=len(values) > 1):.{digits}f}"

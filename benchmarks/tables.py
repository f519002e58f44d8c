"""The memory and time that reading a table takes, at two sizes, on Linux: `python -m benchmarks.tables DATA`."""

import csv
import json
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np

USUAL_BYTES = 10**7  # as CSV


def peak_bytes() -> int:
    return 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])


def measure(small: str, path: str) -> None:
    """In a process of its own. A small file of the same format brings in the libraries."""
    from selftaught.data.source import Source, open_dataset

    open_dataset(Source(Path(small)))
    before, start = peak_bytes(), time.process_time()
    dataset = open_dataset(Source(Path(path)))
    assert len(dataset.keys) == len(dataset.own_labels())
    print(json.dumps([peak_bytes() - before, time.process_time() - start]))


def tables(data: Path):
    import pandas as pd

    from selftaught.data.files.arrays import read_array

    for name in "news", "questions", "titanic", "penguins":
        yield name, pd.read_csv(data / "suite" / f"{name}.csv"), [".csv"]
    yield "titanic", pd.read_csv(data / "suite" / "titanic.csv"), [".jsonl", ".parquet", ".xlsx"]
    digits = read_array(next((data / "mnist").glob("t10k-images*")))[0][:2000]
    yield "digits", pd.DataFrame(digits.reshape(len(digits), -1)).add_prefix("p"), [".csv"]
    vectors = np.random.default_rng(0).normal(size=(1000, 384)).astype(np.float32)
    yield "floats", pd.DataFrame(vectors).add_prefix("x"), [".csv"]
    yield "embeddings", pd.DataFrame({"embedding": list(vectors)}), [".parquet"]


def write(frame, n_copies: int, path: Path) -> int:
    """Texts are numbered, so that no copy can share another's memory. Returns the size before any compression."""
    frame = frame.iloc[np.arange(n_copies * len(frame)) % len(frame)].reset_index(drop=True)
    for name in {"text", "name"} & set(frame):
        frame[name] += " " + frame.index.astype(str)
    if path.suffix == ".jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        {".csv": frame.to_csv, ".parquet": frame.to_parquet, ".xlsx": frame.to_excel}[path.suffix](path, index=False)
    if path.suffix == ".parquet":
        return text_bytes(frame)
    if path.suffix == ".xlsx":
        return sum(member.file_size for member in zipfile.ZipFile(path).infolist())
    return path.stat().st_size


def text_bytes(frame) -> int:
    """As CSV; but embeddings as they lie in memory, which is less."""
    return np.stack(frame["embedding"]).nbytes if "embedding" in frame else len(frame.to_csv(index=False))


def main(data: Path) -> None:
    rows = csv.writer(sys.stdout, delimiter="\t")
    rows.writerow(["table", "MB", "memory / size", "CPU s", "CPU s at a tenth"])
    with tempfile.TemporaryDirectory() as folder:
        for name, frame, endings in tables(data):
            for ending in endings:
                small, path, figures = Path(folder, f"small{ending}"), Path(folder, f"table{ending}"), []
                write(frame[:200], 1, small)
                n_copies = round(USUAL_BYTES / text_bytes(frame) / (5 if ending == ".xlsx" else 1))
                for times in 1, 10:
                    size = write(frame, times * n_copies, path)
                    command = [sys.executable, "-m", "benchmarks.tables", str(small), str(path)]
                    figures.append(json.loads(subprocess.check_output(command)))
                (_, short), (memory, long) = figures
                rows.writerow([name + ending, round(size / 1e6), f"{memory / size:.1f}", f"{long:.1f}", f"{short:.2f}"])
                sys.stdout.flush()


if __name__ == "__main__":
    measure(*sys.argv[1:]) if len(sys.argv) > 2 else main(Path(sys.argv[1]))

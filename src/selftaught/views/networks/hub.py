"""A network's files on huggingface.co. Nothing is requested unless a download is allowed and a file is missing."""

import functools
import hashlib
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from selftaught.base.errors import InputError
from selftaught.base.progress import pausing_progress


class NetworkSpec(NamedTuple):
    repository: str
    commit: str
    checksums: tuple[tuple[str, str], ...]  # each file's name and SHA-256
    megabytes: int

    @property
    def title(self) -> str:
        return f"the pretrained network {self.repository} ({self.megabytes} MB)"

    def is_cached(self) -> bool:
        return all(self._cached(name) for name, _ in self.checksums)

    def n_bytes_fetched(self) -> int:
        """So far, with the files that are on their way."""
        from huggingface_hub import constants

        folder, total = Path(constants.HF_HUB_CACHE, f"models--{self.repository.replace('/', '--')}"), 0
        for file in folder.glob("blobs/*"):
            with suppress(OSError):  # it is renamed once it is whole
                total += file.stat().st_size
        return total

    def fetch(self, download: bool) -> list[Path]:
        """Its files in the local cache, checked."""
        return [self._fetch(name, checksum, download) for name, checksum in self.checksums]

    def _fetch(self, name: str, checksum: str, download: bool) -> Path:
        path = self._cached(name)
        if path is not None and _sha256(path) == checksum:
            return path
        if not download:
            state = "is not in the local cache" if path is None else f"is damaged at {path}"
            raise InputError(
                f"This needs {self.title}, which {state}. To download it, add --download to the command, "
                "or in Python fit any classifier with pretrained=True."
            )
        path = self._download(name, again=path is not None)
        if _sha256(path) != checksum:
            raise InputError(f"The download of {self.title} is damaged. Try again.")
        return path

    def _cached(self, name: str) -> Path | None:
        from huggingface_hub import try_to_load_from_cache

        path = try_to_load_from_cache(self.repository, name, revision=self.commit)
        return Path(path) if isinstance(path, str) else None

    def _download(self, name: str, again: bool) -> Path:
        from huggingface_hub import constants, hf_hub_download

        try:
            with pausing_progress():  # the hub draws a bar of its own
                return Path(hf_hub_download(self.repository, name, revision=self.commit, force_download=again))
        except Exception as error:  # which types the hub raises depends on its version's HTTP client
            if constants.HF_HUB_OFFLINE:
                raise InputError(f"Cannot download {self.title}: HF_HUB_OFFLINE is set. Unset it.") from error
            reason = str(error).partition("\n")[0]
            raise InputError(f"Cannot download {self.title}: {reason or 'the connection failed.'}") from error


@dataclass
class Consent:
    """Whether a network may be used. This one answers as it was told to; the command line's can ask."""

    download: bool = False  # of any network
    answers: dict[NetworkSpec, bool] = field(default_factory=dict, kw_only=True)  # each holds for one network only

    def may_download(self, network: NetworkSpec) -> bool:
        return self.download or self.answers.get(network, False)

    def has(self, network: NetworkSpec) -> bool:
        """Whether it may be used, with no more said."""
        return self.may_download(network)

    def grants(self, network: NetworkSpec) -> bool:
        """For a network that would help."""
        return self.has(network)

    def require(self, network: NetworkSpec) -> None:
        if not self.grants(network):
            raise InputError(f"These features need {network.title}. Allow it with pretrained=True.")


def _sha256(path: Path) -> str:
    facts = path.stat()
    return _sha256_of_version(path, facts.st_size, facts.st_mtime_ns)


@functools.cache
def _sha256_of_version(path: Path, size: int, modified: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

"""The commands' consent to a pretrained network."""

import sys
import warnings
from dataclasses import dataclass

from selftaught.base.errors import InputError
from selftaught.base.progress import pausing_progress
from selftaught.networks.hub import Consent, NetworkSpec


@dataclass
class AskedConsent(Consent):
    """A network in the local cache may be used. For a download, `--download` will do, or a terminal is asked once."""

    was_refused: bool = False

    def has(self, network: NetworkSpec) -> bool:
        return self.download or network.is_cached()

    def grants(self, network: NetworkSpec) -> bool:
        if self._is_given(network):
            return True
        if not self.was_refused and not _is_terminal():
            mend = "Add --download to your next command to fetch it."
            warnings.warn(f"Results may be far better with {network.title}. {mend}", stacklevel=2)
        self.was_refused = True
        return False

    def require(self, network: NetworkSpec) -> None:
        if not self._is_given(network):
            raise InputError(f"These features need {network.title}. Add --download to fetch it.")

    def _is_given(self, network: NetworkSpec) -> bool:
        if self.has(network):
            return True
        self.download = not self.was_refused and _is_terminal() and _ask(network)
        return self.download


def _is_terminal() -> bool:
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stderr))


def _ask(network: NetworkSpec) -> bool:
    question = f"Results may be far better with {network.title}. Download it from huggingface.co? [y/N] "
    with pausing_progress():
        print(question, end="", file=sys.stderr, flush=True)
        return sys.stdin.readline().strip().casefold() in ("y", "yes")

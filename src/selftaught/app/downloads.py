"""The page's consent to pretrained networks, and their downloads."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from threading import Condition, Thread
from typing import Any

from selftaught.base.errors import InputError
from selftaught.views.networks.hub import Consent, NetworkSpec

# A download cannot be stopped. So one that nobody waits for any more goes on, and the page says so.
ASKED, FETCHING, FAILED, UNAWAITED = "asked", "fetching", "failed", "unawaited"


@dataclass
class PageConsent(Consent):
    """A thread that wants a network waits until it has come, or the page has said to do without."""

    stages: dict[NetworkSpec, str] = field(default_factory=dict)  # of those that are neither here nor declined
    errors: dict[NetworkSpec, str] = field(default_factory=dict)
    offered: set[NetworkSpec] = field(default_factory=set)  # declined or never wanted, and so for the asking
    has_news: bool = False  # whether one has come that no thread was waiting for
    changed: Condition = field(default_factory=Condition)
    _n_waiting: int = 0
    _is_closed: bool = False

    def may_download(self, network: NetworkSpec) -> bool:
        return self.answers.get(network, self.download)

    def has(self, network: NetworkSpec) -> bool:
        return self.may_download(network) or network.is_cached()

    def grants(self, network: NetworkSpec) -> bool:
        with self.changed:
            if network not in self.stages and self.answers.get(network, True) and not network.is_cached():
                self.stages[network] = ASKED
                if self._is_closed:
                    self.close()
                elif self.may_download(network):
                    self._fetch(network)
            self._n_waiting += 1
            self.changed.wait_for(lambda: self.stages.get(network, UNAWAITED) == UNAWAITED)
            self._n_waiting -= 1
        return self.has(network)

    def require(self, network: NetworkSpec) -> None:
        if not self.grants(network):
            raise InputError(f"This needs {network.title}, which was not downloaded.")

    def offer(self, networks: Iterable[NetworkSpec]) -> None:
        with self.changed:
            self.offered = {network for network in networks if not network.is_cached()}

    def ask_again(self, network: NetworkSpec) -> None:
        """At its next use."""
        with self.changed:
            if self.answers.get(network) is False:
                del self.answers[network]

    def answer(self, repository: str, is_granted: bool) -> None:
        with self.changed:
            for network in (one for one in self.stages.keys() | self.offered if one.repository == repository):
                self.answers[network] = is_granted
                if not is_granted:
                    self.download = False
                    if self.stages.pop(network, None) in (FETCHING, UNAWAITED):
                        self.stages[network] = UNAWAITED
                    self.changed.notify_all()
                elif self.stages.get(network) not in (FETCHING, UNAWAITED):
                    self._fetch(network)

    def close(self) -> None:
        """There is no one left to ask, so no thread waits from now on."""
        with self.changed:
            self._is_closed = True
            for network in list(self.stages):
                self.answer(network.repository, False)

    def describe(self) -> list[dict[str, Any]]:
        with self.changed:
            stages = dict.fromkeys(sorted(self.offered), "offered") | self.stages
        return [
            {
                "name": network.repository,
                "megabytes": network.megabytes,
                "stage": stage,
                "fetched": round(network.n_bytes_fetched() / 1e6, 1) if stage in (FETCHING, UNAWAITED) else 0,
                "error": self.errors.get(network) if stage == FAILED else None,
            }
            for network, stage in stages.items()
        ]

    def _fetch(self, network: NetworkSpec) -> None:
        def fetch() -> None:
            try:
                network.fetch(download=True)
            except (InputError, OSError) as error:
                with self.changed:
                    if self.stages.pop(network) == FETCHING:
                        self.stages[network], self.errors[network] = FAILED, str(error)
                return
            with self.changed:
                self.offered.discard(network)
                self.has_news |= self.stages.pop(network) == UNAWAITED or not self._n_waiting
                self.changed.notify_all()

        self.stages[network] = FETCHING
        Thread(target=fetch, name="download", daemon=True).start()

"""Consent to a download, asked for on the page."""

from dataclasses import dataclass, field
from threading import Event

from selftaught.base.errors import InputError
from selftaught.networks.hub import Consent, NetworkSpec


@dataclass
class PageConsent(Consent):
    """The thread that needs a network waits until the page has answered. It is asked once."""

    question: str | None = None  # the network's title, while an answer is awaited
    answered: Event = field(default_factory=Event)

    def has(self, network: NetworkSpec) -> bool:
        return self.download or network.is_cached()

    def grants(self, network: NetworkSpec) -> bool:
        if not self.has(network) and not self.answered.is_set():
            self.question = network.title
            self.answered.wait()
        return self.has(network)

    def require(self, network: NetworkSpec) -> None:
        if not self.grants(network):
            raise InputError(f"These features need {network.title}. Allow it, or use --features learned.")

    def answer(self, is_granted: bool) -> None:
        if self.question is not None:
            self.download, self.question = is_granted, None
            self.answered.set()

"""The `[web]` settings, and the search services that they can name."""

from typing import NamedTuple

from pydantic import SecretStr

from squad_core.model.contract import Contract, LooseEnum
from squad_core.model.hosts import HostPattern
from squad_core.model.roles import Variable


class SearchService(LooseEnum):
    SEARXNG = "searxng"
    TAVILY = "tavily"
    BRAVE = "brave"
    BOCHA = "bocha"


class SearchProfile(NamedTuple):
    """What is known of a search service before it is set up."""

    label: str
    base_url: str
    key_variable: str = ""
    """The variable in which its users usually keep the key. Empty if it takes none."""


SEARCH_PROFILES = {
    SearchService.SEARXNG: SearchProfile("SearXNG", "http://localhost:8888"),
    SearchService.TAVILY: SearchProfile("Tavily", "https://api.tavily.com", "TAVILY_API_KEY"),
    SearchService.BRAVE: SearchProfile("Brave", "https://api.search.brave.com", "BRAVE_API_KEY"),
    SearchService.BOCHA: SearchProfile("Bocha", "https://api.bochaai.com", "BOCHA_API_KEY"),
}


class WebSettings(Contract):
    """How agents search the web, and which private addresses they may fetch."""

    search: SearchService | None = None
    base_url: str = ""
    """Where the search service is, if not at its usual address."""
    api_key: SecretStr | None = None
    api_key_env: Variable | None = None
    allow_hosts: tuple[HostPattern, ...] = ()
    """The private and loopback addresses that may be fetched. Listing one skips no gate."""

    @property
    def search_url(self) -> str:
        """The search service's address, or nothing if there is none."""
        return (self.base_url or SEARCH_PROFILES[self.search].base_url).rstrip("/") if self.search else ""

"""What a model costs and how much it can read: from the operator's settings, else from genai-prices, offline."""

from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from squad_core.llm.connections import is_local
from squad_core.llm.reply import TokenCounts
from squad_core.locales import phrase
from squad_core.model.errors import InvalidInput
from squad_core.model.providers import ModelChoice, ModelFacts, ProviderKind, ProviderSettings
from squad_core.model.usage import Usage

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

_SAMPLE = 1000
"""Few enough tokens to be priced at a model's first tier."""
_CACHE_WRITE_SURCHARGE = 0.25
"""Of the input price. It is Anthropic's, for an operator's prices, which have no figure for it."""


def facts_of(settings: ProviderSettings) -> ModelFacts:
    """What is known of the model. The first call for a provider with a price list imports that, which takes 0.2 s."""
    listed = _listed_facts(settings.base_url, settings.profile.price_list, settings.model)
    return listed.but(
        **{name: own for name, own in settings if name in ModelFacts.model_fields and own is not None}
    )


def usage_of(settings: ProviderSettings, tokens: TokenCounts) -> Usage:
    return Usage(
        input_tokens=tokens.read,
        output_tokens=tokens.written,
        cost=_cost(settings, tokens),
        cached_tokens=tokens.cached,
        reasoning_tokens=tokens.reasoning,
    )


def require_prices(choices: Iterable[ModelChoice]) -> None:
    """Refuses a model with no known price, for a run with a `max_cost`. OpenRouter reports each call's cost itself."""
    for choice in choices:
        unknown = _cost(choice.provider, TokenCounts(1, 1)) is None
        if unknown and choice.provider.kind is not ProviderKind.OPENROUTER:
            raise InvalidInput(
                phrase(
                    "max_cost cannot be kept, since the price of {name} is not known."
                    " Give it input_price and output_price in config.toml, or use max_tokens.",
                    name=choice.name,
                )
            )


def _cost(settings: ProviderSettings, tokens: TokenCounts) -> float | None:
    """The provider's own charge comes first, then the operator's prices, then the listed ones."""
    if tokens.charge is not None:
        return tokens.charge
    if (settings.input_price, settings.output_price, settings.cached_price) == (None, None, None):
        listed = _listed(settings.base_url, settings.profile.price_list, settings.model, tokens)
        return float(listed.total_price) if listed else None
    facts, cached = facts_of(settings), tokens.cached or 0
    if facts.input_price is None or facts.output_price is None:
        return None
    cached_price = (
        facts.input_price if facts.cached_price is None else min(facts.cached_price, facts.input_price)
    )
    fresh = tokens.read - cached + tokens.cache_written * _CACHE_WRITE_SURCHARGE
    read = fresh * facts.input_price + cached * cached_price
    return (read + tokens.written * facts.output_price) / 1e6


@lru_cache(maxsize=64)
def _listed_facts(address: str, price_list: str, model: str) -> ModelFacts:
    samples = TokenCounts(_SAMPLE, 0), TokenCounts(0, _SAMPLE), TokenCounts(_SAMPLE, 0, cached=_SAMPLE)
    found = [each for sample in samples if (each := _listed(address, price_list, model, sample))]
    if len(found) < len(samples):
        return ModelFacts()
    read, written, cached = (float(each.total_price * 1_000_000 / _SAMPLE) for each in found)
    context = found[0].model.context_window
    return ModelFacts(context_tokens=context, input_price=read, output_price=written, cached_price=cached)


def _listed(address: str, price_list: str, model: str, tokens: TokenCounts) -> "PriceCalculation | None":
    """By the address if it is a known one, since a maker's regions may have prices of their own."""
    if not price_list and is_local(urlsplit(address).hostname or ""):
        return None
    import genai_prices

    used = genai_prices.Usage(
        input_tokens=tokens.read,
        output_tokens=tokens.written,
        cache_read_tokens=tokens.cached or 0,
        cache_write_tokens=tokens.cache_written,
    )
    with suppress(LookupError, ValueError):
        return genai_prices.calc_price(used, model, provider_api_url=address)
    with suppress(LookupError, ValueError):
        return genai_prices.calc_price(used, model, provider_id=price_list) if price_list else None
    return None

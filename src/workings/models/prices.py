"""What a call cost, from the price list that ships in genai-prices. Nothing is fetched."""

from workings.models.partial_reply import TokenCounts


def price(tokens: TokenCounts, model: str, price_list: str | None, url: str | None) -> float | None:
    """In US dollars, or None for a model or host that is not listed."""
    from genai_prices import Usage, calc_price

    usage = Usage(
        input_tokens=tokens.input,
        output_tokens=tokens.output,
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_write,
    )
    try:
        if price_list:
            return float(calc_price(usage, model, provider_id=price_list).total_price)
        return float(calc_price(usage, model, provider_api_url=url).total_price)
    except (LookupError, ValueError):  # ValueError: the server's counts contradict one another.
        return None

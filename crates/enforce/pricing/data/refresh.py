"""Writes prices.json, the built-in prices, from the installed release of genai-prices.

    pip install --upgrade genai-prices && python refresh.py

The providers have the shape of that project's own feed, without the prose. Each model stands on a
line, so that a refresh can be reviewed as a diff.
"""

import dataclasses
import datetime
import importlib
import importlib.metadata
import json
from decimal import Decimal
from pathlib import Path
from typing import Any

MODEL_KEYS = ["id", "match", "context_window", "prices", "price_variants"]


def text(value: Any) -> str:
    """JSON in which each decimal keeps its digits."""
    if isinstance(value, Decimal):
        return format(value, "f")
    if isinstance(value, datetime.date | datetime.time):
        return json.dumps(value.isoformat().replace("+00:00", "Z"))
    if isinstance(value, list):
        return f"[{','.join(map(text, value))}]"
    if isinstance(value, dict):
        stated = ((key.rstrip("_"), item) for key, item in value.items() if item is not None)
        return f"{{{','.join(f'{json.dumps(key)}:{text(item)}' for key, item in stated)}}}"
    if dataclasses.is_dataclass(value) or hasattr(value, "__dict__"):
        return text(vars(value))
    return json.dumps(value)


def provider_text(provider: Any) -> str:
    head = {"id": provider.id, "fallback_model_providers": provider.fallback_model_providers}
    models = (text({key: getattr(model, key) for key in MODEL_KEYS}) for model in provider.models)
    return text(head)[:-1] + ',"models":[\n' + ",\n".join(models) + "\n]}"


def main() -> None:
    providers = importlib.import_module("genai_prices.data").providers
    head = {
        "version": 1,
        "source": f"genai-prices {importlib.metadata.version('genai-prices')}",
        "date": datetime.datetime.now(datetime.UTC).date(),
    }
    body = ",\n".join(map(provider_text, providers))
    Path(__file__).with_name("prices.json").write_text(f'{text(head)[:-1]},"providers":[\n{body}\n]}}\n')


if __name__ == "__main__":
    main()

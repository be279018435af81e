"""The example application runs as a user would run it."""

import subprocess
import sys
from collections import defaultdict

from tests.manual.pages import ROOT
from tests.models.servers import VendorServer

PROGRAM = """```python
price = list_price([Line(product="desk", quantity={desks}), Line(product="chair", quantity=30)])
total = round(price * 95 / 100, 2) if price > 5000 else price
email_quote("ada@example.com", total, "{message}")
result = Quote(list_price=price, total=total)
```"""


def test_one_quote_is_sent_once_and_a_large_one_is_held(monkeypatch):
    replies = [
        PROGRAM.format(desks=desks, message=message)
        for desks in (12, 120)
        for message in ("Your quote:", "As you asked:")
    ]
    requests = [f"Quote ada@example.com for {desks} desks and 30 chairs." for desks in (12, 120)]
    with VendorServer("openai-compatible", replies) as model:
        settings = {"MODEL": model.spec, "BASE_URL": model.base_url, "STRATEGY": "program"}
        for name, value in (settings | {"SAMPLES": "2", "EARLY_STOP": "no"}).items():
            monkeypatch.setenv(f"WORKINGS_{name}", value)
        command = [sys.executable, ROOT / "examples" / "quoting.py", *requests]
        ran = subprocess.run(command, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    quoted, held, email, waiting = ran.stdout.splitlines()
    assert quoted == "Quoted $5,127.44, and sent email-1."
    assert held.startswith("No quote was sent.") and "--review-above" in held
    assert email.startswith("To ada@example.com:") and email.endswith("$5,127.44")
    assert waiting == "Waiting for review: 1"

    traces = defaultdict(set)
    for trace_id, _, name in (line.partition(" ") for line in ran.stderr.splitlines()):
        traces[trace_id].add(name)
    first, second = traces.values()
    assert {"quote", "invoke_agent workings", "execute_tool list_price"} < second
    assert first - second == {"execute_tool email_quote"}

import shutil
import ssl
import subprocess
import sys

import pytest

from tests.models.calls import CONVERSATION
from tests.models.servers import KEY, VendorServer
from workings.core.errors import InputError, ModelError
from workings.core.events import ignore
from workings.core.model import Request
from workings.core.protocols import Model
from workings.models import open_model, provider_status

REQUEST = Request(messages=CONVERSATION)


async def ask(model):
    try:
        return await model.complete(REQUEST, ignore)
    finally:
        await model.aclose()


def test_opening_and_status_import_no_sdk(monkeypatch):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"):
        monkeypatch.setenv(name, KEY)
    program = """
import sys
from workings.models import open_model, provider_status
for status in provider_status():
    open_model(f"{status.name}:m", base_url="http://127.0.0.1:1")
heavy = {"openai", "anthropic", "google.genai", "boto3", "httpx2", "genai_prices", "xllamacpp"}
print(sorted(heavy & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


@pytest.mark.parametrize("spec", ["local", "bedrock:us.amazon.nova-2-lite-v1:0"])
def test_a_model_is_named_by_its_spec(spec):
    model = open_model(spec)
    assert isinstance(model, Model) and model.name.startswith(spec)


@pytest.mark.parametrize(
    ("spec", "options", "error", "says"),
    [
        ("gpt-4o", {}, InputError, "unknown model provider 'gpt-4o'.* openai, openai-chat"),
        ("", {}, InputError, "unknown model provider"),
        ("openai:", {}, InputError, "openai:NAME"),
        ("openai:m", {}, ModelError, "set OPENAI_API_KEY$"),
        ("anthropic:m", {}, ModelError, "set ANTHROPIC_API_KEY$"),
        ("google:m", {}, ModelError, "set GOOGLE_API_KEY$"),
        ("openai-compatible:m", {}, InputError, "need --base-url"),
        ("openai-compatible:m", {"base_url": "localhost:8080"}, InputError, "http or https"),
        ("openai-compatible:m", {"base_url": "http://localhost:port"}, InputError, "http or"),
        ("openai-compatible:m", {"base_url": "http://[::1"}, InputError, "http or https"),
        ("bedrock:m", {"concurrency": 0}, InputError, "at least 1"),
    ],
)
def test_a_model_that_cannot_be_opened_says_what_to_do(spec, options, error, says):
    with pytest.raises(error, match=says):
        open_model(spec, **options)


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "anthropic", None)
    with pytest.raises(ModelError, match=r"pip install 'workings\[anthropic\]'$"):
        open_model("anthropic:m")
    assert [status.name for status in provider_status() if not status.installed] == ["anthropic"]


def test_a_key_that_no_header_can_carry_is_refused_unseen(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "“sk-pasted”")
    with pytest.raises(ModelError, match="OPENAI_API_KEY holds characters that no key has"):
        open_model("openai:m")


def test_status_names_the_variable_and_not_its_value(monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", KEY)
    statuses = {status.name: status for status in provider_status()}
    google, openai = statuses["google"], statuses["openai"]
    assert (google.key_set, google.key_variable, google.remedy) == (True, "GEMINI_API_KEY", None)
    assert (openai.key_set, openai.remedy) == (False, "set OPENAI_API_KEY")
    assert KEY not in repr(statuses)


async def test_a_compatible_server_gets_nothing_of_the_users_openai_account(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, KEY)
    with VendorServer("openai-compatible", ["42"]) as server:
        assert (await ask(open_model(server.spec, base_url=server.base_url))).text == "42"
    [request] = server.requests
    assert "authorization" not in request.headers and KEY not in repr(request)


async def test_a_proxy_is_not_used_for_loopback(monkeypatch):
    with (
        VendorServer("openai-compatible", ["42"]) as server,
        VendorServer("openai-compatible", ["proxied"]) as proxy,
    ):
        monkeypatch.setenv("HTTP_PROXY", proxy.origin)
        assert (await ask(open_model(server.spec, base_url=server.base_url))).text == "42"


@pytest.mark.parametrize(
    ("missing", "says"),
    [
        (["AWS_REGION"], "set AWS_REGION"),
        (["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"], "set AWS_BEARER_TOKEN_BEDROCK"),
        (["AWS_SECRET_ACCESS_KEY"], "missing: AWS_SECRET_ACCESS_KEY"),
    ],
)
async def test_bedrock_says_what_its_account_lacks(monkeypatch, missing, says):
    with VendorServer("bedrock", ["42"]) as server:
        server.set_environment(monkeypatch)
        for name in missing:
            monkeypatch.delenv(name)
        with pytest.raises(ModelError, match=says):
            await ask(open_model(server.spec, base_url=server.base_url))


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
async def test_bedrock_takes_an_api_key(monkeypatch, tmp_path):
    """boto3 sends one over HTTPS only."""
    monkeypatch.chdir(tmp_path)
    certify = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=t"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*certify.split(), *names], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("cert.pem", "key.pem")
    monkeypatch.setenv("AWS_CA_BUNDLE", "cert.pem")
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", KEY)
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    server = VendorServer("bedrock", ["42"])
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    with server:
        await ask(open_model(server.spec, base_url=server.base_url.replace("http", "https")))
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"


PLUGIN = """
class Acme:
    def __init__(self, name, *, base_url, concurrency):
        self.name, self.options = f"acme:{name}", (base_url, concurrency)
    async def complete(self, request, emit): ...
    async def aclose(self): ...

def nothing(name, **options): ...
"""


def test_another_package_adds_a_provider(tmp_path, monkeypatch):
    (tmp_path / "acme_models.py").write_text(PLUGIN)
    (metadata := tmp_path / "acme-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: acme\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(
        "[workings.models]\nacme = acme_models:Acme\n"
        "hollow = acme_models:nothing\nbroken = acme_absent:Acme\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    model = open_model("acme:big:7b", base_url="http://127.0.0.1:1", concurrency=2)
    assert (model.name, model.options) == ("acme:big:7b", ("http://127.0.0.1:1", 2))
    with pytest.raises(ModelError, match="must return an object with name, complete and aclose"):
        open_model("hollow:m")
    with pytest.raises(ModelError, match="cannot load acme_absent:Acme"):
        open_model("broken:m")
    with pytest.raises(InputError, match="acme, broken, hollow"):
        open_model("acne:m")

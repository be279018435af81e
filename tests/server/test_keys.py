"""Named keys: each sees only what was made with it, on every route."""

import pytest

import workings
from tests.server.serving import QUESTION, refusal, upload
from workings.core.quoting import fenced
from workings.server import ServerOptions
from workings.testing import ScriptedModel

KEYS = {"ann": "key-of-ann", "bob": "key-of-bob"}
TABLE_AND_FILE = "df.plot()\nresult = df"


@pytest.fixture
def model():
    def reply(request):
        is_listing = "List it." in request.messages[-1].content
        return fenced(TABLE_AND_FILE if is_listing else "result = 6 * 7", "python")

    return ScriptedModel(reply)


@pytest.fixture
def using(serve, model):
    """Gives the client, with a holder's key."""
    settings = {"learn": True, "cache": True}
    client = serve(model, settings, api_key="key-of-root", api_keys=KEYS, max_sessions=2)

    def using(holder):
        client.headers["Authorization"] = f"Bearer key-of-{holder}"
        return client

    return using


def listed(client, **query):
    return [run["id"] for run in client.get("/v1/runs", params=query).json()["runs"]]


def requests_for(client, ids):
    """A well-formed request for each route in the server's own document, deletions last."""
    document = client.get("/openapi.json").json()
    needed = QUESTION | {
        "program": "result = len(df)",
        "decision": "reject",
        "input": QUESTION["question"],
        "run": ids["run_id"],
        "runs": [ids["run_id"]],
        "recipe": client.post("/v1/recipes", json={"runs": [ids["run_id"]]}).json()["recipe"],
        "messages": [{"role": "user", "content": QUESTION["question"]}],
    }
    # A route can name another's upload in its body, as well as in its path.
    naming = {"data": [ids["file_id"]], "workings": {"data": [ids["file_id"]]}}
    requests = []
    for template, operations in document["paths"].items():
        for method, operation in operations.items():
            content = operation.get("requestBody", {}).get("content", {})
            schema = content.get("application/json", {}).get("schema", {})
            name = schema.get("anyOf", [schema])[0].get("$ref", "").rpartition("/")[2]
            shape = document["components"]["schemas"].get(name, {})
            body = {field: needed[field] for field in shape.get("required", ())}
            body |= {field: naming[field] for field in naming.keys() & shape.get("properties", ())}
            path = template.format(**ids, name="figure-1.png", model="workings")
            requests.append((method, path, body if shape else None))
    return sorted(requests, key=lambda request: request[0] == "delete")


def test_no_route_gives_one_key_what_another_made(using):
    ann = using("ann")
    file = upload(ann).json()["id"]
    run = ann.post("/v1/ask", json={"question": "List it.", "data": [file]}).json()["id"]
    ids = {"file_id": file, "run_id": run, "session_id": ann.post("/v1/sessions").json()["id"]}
    ann.post("/v1/recipes", json={"runs": [run], "keep_as": "ann.toml"})
    ids["kept_id"] = ann.get("/v1/kept").json()["files"][0]["id"]
    requests = requests_for(ann, ids)
    private = [one for one in requests if any(key in str(one) for key in ids.values())]
    # A recipe's text names its runs, and an outline is of that text alone.
    private = [one for one in private if one[1] != "/v1/recipes/outline"]
    assert len(private) >= 25

    for method, path, body in requests:
        assert using("eve").request(method, path, json=body).status_code == 401 or "health" in path
        response = using("bob").request(method, path, json=body)
        assert response.status_code == 404 or (method, path, body) not in private, path
        assert not any(key in response.text for key in ids.values()), path
    assert listed(using("bob")) == []
    refusal(using("bob").get("/metrics"), 403)

    for method, path, body in private:
        for holder in ("ann",) if method != "get" else ("ann", "root"):
            response = using(holder).request(method, path, json=body)
            assert response.is_success, (holder, path, response.text)


def test_a_queue_its_reviews_and_what_is_learned_are_a_keys_own(using, model):
    held = {"question": "What is the Fenwick rate, 6 times 7?", "review_above": 1}
    run = using("ann").post("/v1/ask", json=held).json()["id"]
    queues = [listed(using(holder), queued=True) for holder in ("ann", "bob", "root")]
    assert queues == [[run], [], [run]]
    decision = {"decision": "approve", "note": "As Ann's contract says."}
    using("ann").post(f"/v1/runs/{run}/review", json=decision)
    assert using("root").get(f"/v1/runs/{run}").json()["review"]["reviewer"] == "ann"
    assert using("root").get("/v1/runs").json()["runs"][0]["owner"] == "ann"

    # Bob's prompt is the same as Ann's was, so a shared cache would answer it.
    assert using("bob").post("/v1/ask", json=held).json()["examples"] == []
    using("bob").post("/v1/ask", json=held)
    assert len(model.requests) == 2 and "contract" not in model.sent
    assert using("ann").post("/v1/ask", json=held).json()["examples"] == [run]


def test_a_replay_does_not_find_anothers_upload_by_its_content(using):
    upload(using("ann"))
    bob = using("bob")
    file = upload(bob).json()["id"]
    run = bob.post("/v1/exec", json={"program": "result = len(df)", "data": [file]}).json()
    bob.delete(f"/v1/files/{file}")
    refusal(bob.post(f"/v1/runs/{run['id']}/replay"), 409)


def test_one_key_cannot_take_anothers_room(using):
    statuses = [using(one).post("/v1/sessions").status_code for one in ("ann",) * 3 + ("bob",)]
    assert statuses == [201, 201, 429, 201]


def test_runs_are_found_by_their_metadata(using):
    ann, sums = using("ann"), {"program": "1 + 1", "language": "expression"}
    first = ann.post("/v1/exec", json=sums | {"metadata": {"order": 7, "by": "a=b"}}).json()
    second = ann.post("/v1/ask", json=QUESTION | {"metadata": {"order": "7"}}).json()
    assert first["metadata"] == {"order": 7, "by": "a=b"}
    assert listed(ann, metadata="order=7") == [second["id"], first["id"]]
    assert listed(ann, metadata=["order=7", "by=a=b"]) == [first["id"]]
    assert "NAME=VALUE" in refusal(ann.get("/v1/runs?metadata=order"), 422)
    assert listed(using("bob"), metadata="order=7") == []


@pytest.mark.parametrize(
    "keys", [{"ann": "top"}, {"ann": "same", "bob": "same"}, {"ann": ""}, {"": "key"}]
)
def test_keys_that_could_be_confused_are_refused(keys):
    with pytest.raises(workings.InputError):
        ServerOptions("top", api_keys=keys)


def test_removing_a_kept_file_leaves_another_keys_upload_of_it(using):
    theirs = upload(using("ann")).json()["id"]
    kept = upload(using("root"), keep=True).json()["kept_id"]
    using("root").delete(f"/v1/kept/{kept}").raise_for_status()
    assert using("ann").get(f"/v1/files/{theirs}").status_code == 200

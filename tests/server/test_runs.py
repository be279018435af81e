import workings
from tests.server.serving import QUESTION, SALES, refusal, upload


def run_of(client, program, **body):
    run = client.post("/v1/exec", json={"program": program, **body}).json()
    return f"/v1/runs/{run['id']}"


def test_runs_are_listed_shown_and_deleted_by_their_whole_id(client):
    first, second = run_of(client, "1 + 1"), run_of(client, "2 + 2")
    assert [run["answer"] for run in client.get("/v1/runs").json()["runs"]] == ["4", "2"]
    assert [run["answer"] for run in client.get("/v1/runs?offset=1").json()["runs"]] == ["2"]
    assert client.get(f"{first}/events").json()["events"][-1]["program"] == "1 + 1"
    refusal(client.delete(first[:-1]), 404)
    assert client.delete(first).status_code == 204
    refusal(client.get(first), 404)
    assert client.get(second).json()["answer"]["text"] == "4"


def test_a_review_takes_an_abstention_off_the_queue(client):
    run = client.post("/v1/ask", json=QUESTION | {"min_confidence": 1}).json()
    path = f"/v1/runs/{run['id']}"
    assert [queued["id"] for queued in client.get("/v1/runs?queued=1").json()["runs"]] == [
        run["id"]
    ]
    refusal(client.post(f"{path}/review", json={"decision": "correct"}), 422)
    client.post(f"{path}/review", json={"decision": "approve"})
    assert client.get(path).json()["review"]["answer"] == "42"
    assert client.get("/v1/runs?queued=1").json()["runs"] == []


def test_a_programs_markup_is_only_ever_a_download(client):
    path = run_of(client, "for n in ('a.svg', 'b.html'): open(n, 'w').write('<p>')\nresult = 1")
    for name in ("a.svg", "b.html"):
        response = client.get(f"{path}/artifacts/{name}")
        assert response.content == b"<p>"
        assert response.headers["content-type"] == "application/octet-stream"
        assert response.headers["content-disposition"].startswith("attachment")
        assert response.headers["content-security-policy"].startswith("sandbox")
    refusal(client.get(f"{path}/artifacts/runs.db"), 404)


def test_a_table_downloads_with_formulas_as_text(client):
    path = run_of(client, "import pandas as pd\npd.DataFrame({'a': ['=1+1'], 'b': [2]})")
    assert client.get(f"{path}/answer.csv").content.decode("utf-8-sig") == "a,b\r\n'=1+1,2\r\n"


def test_replay_takes_an_edited_program_or_new_data(client):
    path = run_of(client, "tables['sales'].amount.sum()", data=[upload(client).json()["id"]])

    def replay(**body):
        replayed = client.post(f"{path}/replay", json=body).json()
        return replayed["answer"]["text"], replayed["matches"]

    assert replay() == ("230", True)
    assert replay(program="df.amount.max()") == ("120", False)
    other = upload(client, b"region,amount\nEast,5\n", "other.csv").json()["id"]
    assert replay(data=[other]) == ("5", False)


def test_replay_never_opens_a_file_that_a_terminal_run_read(client, solver, tmp_path):
    (file := tmp_path / "sales.csv").write_bytes(SALES)
    replay = f"/v1/runs/{solver.execute('len(df)', data=file).id}/replay"
    assert "Upload it" in refusal(client.post(replay, json={"program": "df"}), 409)
    upload(client)
    assert client.post(replay).json()["matches"]


def test_replay_keeps_to_the_servers_limits(serve, solver):
    client = serve(settings={"timeout": 3})
    run = client.post(f"/v1/runs/{solver.execute('1', timeout=600).id}/replay").json()
    assert workings.Store().events(run["id"])[0].settings["timeout"] == 3

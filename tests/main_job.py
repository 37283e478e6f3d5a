"""The main job, end to end, with nothing but Solvent and the standard library.

Run it in an empty folder, with the Python of the installation that is to be checked.
"""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

SOLVENT = [sys.executable, "-m", "solvent"]


def solvent(*arguments, **env):
    return subprocess.check_output([*SOLVENT, *arguments], env=os.environ | env, text=True)


def use_the_service(port, key, file):
    def call(path, body=None, **headers):
        request = Request(f"http://127.0.0.1:{port}{path}", body, headers)
        request.add_header("Authorization", f"Bearer {key}")
        with build_opener(ProxyHandler({})).open(request, timeout=300) as answer:
            return answer.read()

    def wait_for(condition):
        deadline = time.monotonic() + 600
        while time.monotonic() < deadline:
            with suppress(OSError):
                if condition():
                    return
            time.sleep(0.2)
        sys.exit("It never happened.")

    model = "/v1/models/loans"
    wait_for(lambda: call("/readyz"))
    features = {field["name"]: field["example"] for field in json.loads(call(model))["fields"]}
    record = json.dumps({"id": "a", "features": features}).encode()
    first, again = (call(f"{model}/score", record, **{"Idempotency-Key": "1"}) for _ in range(2))
    assert first == again
    assert 0 < json.loads(first)["pd"] < 1
    assert call(f"{model}/batch", file).count(b"\n") == file.count(b"\n")
    job = f"/v1/jobs/{json.loads(call(f'{model}/jobs', file))['id']}"
    wait_for(lambda: json.loads(call(job))["state"] == "done")
    assert call(f"{job}/result").count(b"\n") == file.count(b"\n")
    call(f"{model}/stress", record)
    call(f"{model}/scenarios", file, Accept="text/html")
    call(f"{model}/outcomes", b'{"outcomes": [{"id": "a", "default": true}]}')
    for page in ("/", "/docs", "/metrics", f"{model}/report", f"{model}/monitoring?format=html"):
        assert call(page)
    assert f"{model}/score" in json.loads(call("/openapi.json"))["paths"]
    return json.loads(first)["decision_id"]


def main(port):
    from solvent.samples import SAMPLES

    SAMPLES["mortgage"](rows=2000, seed=0).frame.write_csv("loans.csv")
    solvent("train", "loans.csv", "--target", "default", "--name", "loans")
    for source, output in (("csv", "xlsx"), ("xlsx", "parquet")):
        carried = [
            f"--carry={name}" for name in Path("loans.csv").read_text().split()[0].split(",")
        ]
        solvent("score", "loans", f"loans.{source}", "--output", f"loans.{output}", *carried)
    solvent("export", "loans", "--format", "sql", "--output", "loans.sql")
    key = solvent("keys", "create", "check", "--scope", "score,read").strip()
    serve, log = [*SOLVENT, "serve", "--port", port, "--workers", "2"], Path("service.log")
    with log.open("w") as errors, subprocess.Popen(serve, stderr=errors) as service:
        try:
            decision = use_the_service(port, key, Path("loans.csv").read_bytes())
            solvent("backup", "loans.backup")
        finally:
            service.terminate()
    assert "Traceback" not in log.read_text(), log.read_text()
    elsewhere = {"SOLVENT_HOME": "restored", "SOLVENT_DATABASE_URL": ""}
    for command in (("restore", "loans.backup"), ("audit", "verify"), ("replay", decision)):
        print(solvent(*command, **elsewhere), end="")


if __name__ == "__main__":
    main(sys.argv[1])

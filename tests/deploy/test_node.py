"""The Node.js example, which knows the API only from the .proto files."""

import subprocess
from importlib.resources import files

from tests.support.certificates import flags, issue
from tests.support.commands import run_json
from tests.support.processes import clean_environment
from tests.support.tools import ROOT, lacking, need_tool
from tutelage import Client

EXAMPLE = ROOT / "examples" / "node"


def test_it_takes_a_lesson_with_a_key_over_mutual_tls(serve, tmp_path):
    command = [need_tool("node"), EXAMPLE / "lesson.mjs", "fractions", "ada"]
    if not (EXAMPLE / "node_modules").exists():
        lacking("examples/node/node_modules")
    tls = issue(tmp_path / "tls", "tutor.example")
    own = flags(tls_cert=tls["tls_cert"], tls_key=tls["tls_key"], tls_client_ca=tls["tls_ca"])
    admin, teacher = (
        run_json("key", "create", "--scope", scope, "--data-dir", tmp_path / "data")["key"]
        for scope in ("admin", "teach")
    )
    reach = tls | {"tls_server_name": "tutor.example"}
    reach["address"] = serve("--port", 0, "--auth", *own).address

    def lesson(**more):
        settings = {f"TUTELAGE_{name.upper()}": str(v) for name, v in (reach | more).items()}
        environment = clean_environment(**settings)
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    with Client(**reach, api_key=admin, timeout=60) as client:
        client.apply_course(str(files("tutelage") / "samples" / "fractions.yaml"))
    refused = lesson()
    assert (refused.returncode, "UNAUTHENTICATED" in refused.stderr) == (1, True)

    taken = lesson(api_key=teacher)
    assert taken.returncode == 0, taken.stderr
    *steps, ending = taken.stdout.splitlines()
    assert ending.startswith("STOP_CAUSE_MASTERED")
    with Client(**reach, api_key=admin, timeout=60) as client:
        answers = [event.interaction for _, event in client.list_events("fractions", "ada")]
    assert [[a.item_id, f"{a.score:g}"] for a in answers] == [s.split("\t")[:2] for s in steps]
    assert [answer.score for answer in answers].count(0) == 4  # once for each skill

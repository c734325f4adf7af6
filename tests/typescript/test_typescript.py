"""The TypeScript client, installed from its packed file, against a real server."""

import json
import os
import re
import shutil
import subprocess
import urllib.request
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "clients/typescript"
TOOLS = PACKAGE / "node_modules/.bin"
RULE = "\n  - {id: rows, when: {tool: query}, then: APPROVE, constraints: {max_rows: 7}}"


def run(*command, **options):
    ran = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False, **options)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    if not TOOLS.exists():
        assert "OUTLAY_TEST_ALL" not in os.environ, "`npm ci` is needed in clients/typescript"
        pytest.skip("run `cargo xtask test node` first")
    folder = tmp_path_factory.mktemp("project")
    (folder / "package.json").write_text('{"type": "module"}')
    run("npm", "pack", "--pack-destination", folder, cwd=PACKAGE)
    run("npm", "install", "--offline", "--no-audit", *folder.glob("*.tgz"), cwd=folder)
    return folder


@pytest.fixture
def server(tmp_path, isolated):
    outlay = [os.environ["OUTLAY_BIN"], "--dir", tmp_path, "--json"]
    run(*outlay, "init")
    policy = tmp_path / "policy.yaml"
    policy.write_text(policy.read_text().replace("\nrules:", "\nrules:" + RULE))
    env = {"PATH": os.environ["PATH"]}
    for name, role in {"OUTLAY_TOKEN": ["agent", "--may-release"], "ADMIN_TOKEN": ["admin"]}.items():
        env[name] = json.loads(run(*outlay, "token", "create", "--name", role[0], "--role", *role))["token"]
    with subprocess.Popen([*outlay, "serve"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as served:
        try:
            yield env | {"OUTLAY_SERVER": json.loads(served.stdout.readline())["url"]}
        finally:
            served.kill()
    assert json.loads(run(*outlay, "audit"))["valid"]


def test_the_types_are_those_of_the_servers_document(project, server, tmp_path):
    headers = {"authorization": f"Bearer {server['ADMIN_TOKEN']}"}
    with urllib.request.urlopen(urllib.request.Request(server["OUTLAY_SERVER"] + "/openapi.json", headers=headers)) as got:
        (tmp_path / "openapi.json").write_bytes(got.read())
    made = run(TOOLS / "openapi-typescript", "--default-non-nullable", "false", tmp_path / "openapi.json")
    assert made.strip() == (PACKAGE / "src/api.ts").read_text().strip()


def test_the_manuals_example_has_its_types_and_runs(project, server):
    (example,) = re.findall(r"```ts\n(.*?)```", (ROOT / "docs/typescript.md").read_text(), re.DOTALL)
    wrong = ['gov.run("authorize", { amount: 1 })', 'gov.run("setle", {})', 'gov.run("settle", {})']
    checks = "".join(f"// @ts-expect-error\nvoid (() => {call});\n" for call in wrong)
    (project / "example.ts").write_text(f"declare const process: {{ env: Record<string, string> }};\n{example}{checks}")
    run(TOOLS / "tsc", "--strict", "--module", "nodenext", "--target", "es2023", "example.ts", cwd=project)
    assert run("node", "example.js", cwd=project, env=server).split() == ["paid", "REVIEW", "0.200000"]


def test_spend(project, server):
    shutil.copy(Path(__file__).with_name("client.test.mjs"), project)
    run("node", "--test", "client.test.mjs", cwd=project, env=server)

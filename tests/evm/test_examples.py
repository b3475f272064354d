"""The examples of doc/datasets.md and doc/evm.md."""

import shutil

import pytest
from evm import expected
from evm.anvil import Anvil
from harness import TOP, run
from manual.test_pages import blocks, folder  # noqa: F401
from runs import json_lines, running, stop, succeed, wait_until

LARGE = 10**21 + 1


@pytest.fixture
def two_chains(tmp_path):
    return tmp_path / shutil.copy(TOP / "doc/examples/two-chains.yaml", tmp_path)


def large_transfers(database):
    query = "SELECT chain_id, amount FROM large_transfers ORDER BY 1, 2"
    return database.has("large_transfers") and database.rows(query)


def add_transfers(mainnet, polygon):
    mainnet.add_block(mainnet.transfer(1, 2, LARGE), mainnet.transfer(1, 2, LARGE - 1))
    polygon.add_block(polygon.transfer(3, 4, 2**255))


def test_two_chains_from_dumps(two_chains, node, database):
    with Anvil() as polygon:
        add_transfers(node, polygon)
        for name, one in ("a", node), ("b", polygon):
            logs = expected.logs(expected.full_blocks(one))
            (two_chains.parent / f"{name}.jsonl").write_text(json_lines(logs))
    succeed(
        two_chains,
        *("--dataset", f"mainnet={two_chains.parent}/a.jsonl"),
        *("--dataset", f"matic.erc20_transfers={two_chains.parent}/b.jsonl"),
        env={"TURBO_SECRET_WAREHOUSE": database.url},
    )
    assert large_transfers(database) == [[1, LARGE], [137, 2**255]]


def test_two_chains_from_nodes(two_chains, node, database):
    with Anvil() as polygon:
        nodes = "--rpc", f"ethereum={node.url}", "--rpc", f"matic={polygon.url}"
        with running(two_chains, *nodes, env={"TURBO_SECRET_WAREHOUSE": database.url}) as runner:
            wait_until(lambda: runner.log.read_text().count("following") == 2, runner)
            add_transfers(node, polygon)
            wait_until(lambda: large_transfers(database) == [[1, LARGE], [137, 2**255]], runner)
            stop(runner)


@pytest.mark.parametrize("page", ["doc/datasets.md", "doc/evm.md"])
def test_commands(folder, page):  # noqa: F811
    (folder / "payments.yaml").write_text(blocks("doc/datasets.md", "yaml")[0])
    examples = blocks(page, "console")
    assert examples
    for example in examples:
        command, _, wanted = example[2:].replace("\\\n", "").partition("\n")
        done = run(["bash", "-c", f"PATH=build:$PATH; {command}"], cwd=folder)
        assert (done.stdout, done.returncode) == (wanted, 0), done.stderr

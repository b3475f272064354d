"""What a reorg, a restart and a rebuild do to a dynamic table."""
# ruff: noqa: F811

import json
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest
from evm.anvil import address
from evm.provider import Provider
from evm.sources import dataset
from pipelines.live import select, table
from runs import running, sql, stop, wait_until, write_nodes
from services.test_dynamic_table import backend, backends, stores  # noqa: F401

WHALE = 1000


class Whales:
    """Whoever gets a large transfer is watched, and the table `seen` has transfers to those."""

    def __init__(self, folder, node, store, name="pipeline", least=WHALE, every="20ms", **keys):
        self.folder, self.node, self.store, self.name = folder, node, store, name
        fill = f"SELECT recipient FROM src WHERE amount >= {least}"
        transforms = {
            "watched": {"type": "dynamic_table", "sql": fill} | store.options,
            "kept": sql(
                "SELECT id, amount FROM src WHERE dynamic_table_check('watched', recipient)"
            ),
        }
        sinks = {
            "seen": table("kept", path=f"{name}.db", table="seen"),
            "clock": {"type": "file", "from": "src", "path": f"{name}.jsonl", "batch_size": 1},
        }
        sources = {"src": dataset("erc20_transfers", **{"reorg_depth": 8} | keys)}
        self.path = write_nodes(
            folder, sources, sinks, transforms, name=name, checkpoint_interval=every
        )

    def running(self, *arguments):
        rpc = f"ethereum={self.node.url}"
        return running(self.path, "--rpc", rpc, *arguments, env=self.store.secret)

    def pay(self, *payments):
        for recipient, amount in payments:
            self.node.add_block(self.node.transfer(1, recipient, amount))

    def catch_up(self, runner):
        """Adds a block, and waits for it."""
        self.pay((99, 0))
        block = self.node.call("eth_getBlockByNumber", "latest", False)["hash"]
        clock = self.folder / f"{self.name}.jsonl"
        wait_until(lambda: clock.exists() and block in clock.read_text(), runner)

    def run(self, *arguments):
        with self.running(*arguments) as runner:
            self.catch_up(runner)
            stop(runner)

    def seen(self):
        rows = select(self.folder, "SELECT amount FROM seen", f"{self.name}.db")
        return sorted(int(amount) for [amount] in rows)

    def keys(self):
        return sorted(int(key, 16) for [key] in self.store.rows("SELECT value FROM watched"))

    def claims(self):
        return self.store.rows("SELECT key FROM _turbo_tentative_keys")


@backends
@pytest.mark.parametrize("is_killed", [False, True])
def test_an_orphaned_key_leaves_and_a_surviving_one_stays(tmp_path, node, backend, is_killed):
    whales = Whales(tmp_path, node, backend)
    whales.pay((7, WHALE), (7, WHALE + 1), (8, WHALE + 2), (8, 1))

    def reorganise(runner):
        node.reorg(4, node.transfer(1, 7, 2), node.transfer(1, 8, 3))
        whales.catch_up(runner)
        stop(runner)

    with whales.running("--threads", "4") as runner:
        whales.catch_up(runner)
        wait_until(lambda: not hasattr(backend, "rows") or whales.keys() == [7, 8], runner)
        if not is_killed:
            reorganise(runner)
    if is_killed:
        with whales.running() as runner:
            reorganise(runner)
    assert whales.seen() == [2, WHALE]
    assert not hasattr(backend, "rows") or whales.keys() == [7]


@stores
def test_keys_from_outside_stay_and_can_be_deleted(tmp_path, node, backend):
    backend.run("CREATE TABLE watched (value TEXT PRIMARY KEY)")
    backend.run(f"INSERT INTO watched VALUES ('{address(7)}')")
    # The stop's checkpoint is the only one, so it is the one that has the keys.
    whales = Whales(tmp_path, node, backend, every="1h", reorg_depth=5)
    whales.pay((6, WHALE), (7, WHALE + 1), (8, WHALE + 2))
    whales.run()
    assert whales.keys() == [6, 7, 8]
    backend.run(f"DELETE FROM watched WHERE value = '{address(6)}'")
    node.reorg(3, node.transfer(1, 6, 1), node.transfer(1, 7, 2))
    node.mine(8)
    whales.run()
    assert (whales.keys(), whales.seen(), whales.claims()) == ([7], [2, WHALE], [])


@stores
def test_a_final_key_loses_its_claim(tmp_path, node, backend):
    whales = Whales(tmp_path, node, backend)
    whales.pay((7, WHALE))
    whales.run()
    assert whales.claims() == [[address(7)]]
    node.mine(10)
    whales.pay((7, 1))
    whales.run()
    assert (whales.keys(), whales.seen(), whales.claims()) == ([7], [1, WHALE], [])


@stores
def test_a_key_that_two_pipelines_added_stays_until_both_have_lost_it(tmp_path, node, backend):
    large = Whales(tmp_path, node, backend, "large", reorg_depth=20)
    small = Whales(tmp_path, node, backend, "small", least=10, reorg_depth=20)
    start = node.head()
    large.pay((7, 10), (7, WHALE))
    large.run()
    small.run()
    node.reorg(node.head() - start - 1)
    large.run()
    assert large.keys() == [7]
    node.reorg(node.head() - start)
    small.run()
    assert large.keys() == []


@stores
def test_a_restart_leaves_the_keys_and_no_claims(tmp_path, node, backend):
    whales = Whales(tmp_path, node, backend, start_at="latest")
    whales.pay((7, WHALE))
    with whales.running() as runner:
        wait_until(lambda: "following" in runner.log.read_text(), runner)
        whales.pay((7, WHALE))
        whales.catch_up(runner)
        stop(runner)
    whales.run("--restart")
    assert (whales.keys(), whales.claims()) == ([7], [])


@backends
def test_a_rebuild_sees_each_key_from_its_own_block_on(tmp_path, node, backend):
    whales = Whales(tmp_path, node, backend, max_block_range=1)
    whales.pay((7, 1))
    node.mine(40)
    whales.pay((7, WHALE), (6, 500), (6, 2))
    node.mine(10)
    whales.pay((8, 3), (8, WHALE + 1))
    whales.run()
    whales.run("--rebuild", "seen")
    assert whales.seen() == [WHALE, WHALE + 1]
    Whales(tmp_path, node, backend, least=500, max_block_range=1).run("--rebuild", "seen")
    assert whales.seen() == [2, 500, WHALE, WHALE + 1]
    node.reorg(4, node.transfer(1, 8, 4))
    whales.run()
    assert whales.seen() == [2, 500, WHALE]
    assert not hasattr(backend, "rows") or whales.keys() == [6, 7]


@stores
def test_a_rebuild_that_fails_leaves_the_store_alone(tmp_path, node, backend):
    whales = Whales(tmp_path, node, backend, max_block_range=1)
    whales.pay((6, 500), (7, WHALE))
    node.mine(40)
    whales.pay((7, 1))
    whales.run()
    edited = json.loads(
        Whales(tmp_path, node, backend, least=1, max_block_range=1).path.read_text()
    )
    edited["transforms"]["kept"]["sql"] += " AND 1 / (CAST(amount AS BIGINT) - 1) < 1"
    edited["transforms"]["paced"] = {"type": "throttle", "from": "kept", "max_batch_size": 1}
    edited["transforms"]["paced"]["min_batch_interval"] = "100ms"
    edited["sinks"]["seen"]["from"] = "paced"
    whales.path.write_text(json.dumps(edited))
    with whales.running("--rebuild", "seen") as runner:
        assert runner.wait() == 1
    assert whales.keys() == [7]


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
def test_a_rebuild_stores_the_keys_that_a_kill_kept_from_the_store(tmp_path, node, backend):
    whales = Whales(tmp_path, node, backend, reorg_depth=0)
    with whales.running() as runner:
        whales.catch_up(runner)
        blocker = sqlite3.connect(tmp_path / backend.options["path"], timeout=60)
        blocker.execute("BEGIN IMMEDIATE")
        whales.pay((7, WHALE))
        wait_until(lambda: f'"{WHALE}"' in (tmp_path / "pipeline.jsonl").read_text(), runner)
        time.sleep(0.3)  # for the checkpoint that comes before the store's write
    blocker.close()
    whales.run("--rebuild", "seen")
    assert whales.keys() == [7]


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
def test_a_rebuild_reads_a_store_whose_writer_was_killed(tmp_path, node, backend):
    whales = Whales(tmp_path, node, backend)
    whales.pay((7, WHALE))
    whales.run()
    store = tmp_path / backend.options["path"]
    spill = "PRAGMA cache_size = 1; BEGIN; INSERT INTO watched (value) VALUES (zeroblob(1e6))"
    subprocess.run(["sqlite3", store, spill, ".shell kill -9 $PPID"], check=False)
    assert store.with_name(f"{store.name}-journal").exists()
    whales.run("--rebuild", "seen")
    assert whales.keys() == [7]


@pytest.mark.parametrize("backend", ["memory"], indirect=True)
def test_a_repair_may_leave_the_table_empty(tmp_path, node, backend):
    whales = Whales(tmp_path, node, backend)
    whales.pay((7, WHALE))
    whales.run()
    replica = sqlite3.connect(":memory:")
    with closing(replica), closing(sqlite3.connect(tmp_path / "pipeline.db")) as database:
        database.backup(replica)
        node.reorg(2)
        whales.run()
        replica.backup(database)
    whales.run()
    assert whales.seen() == []


def test_a_check_waits_for_orphans_that_lie_far_below_the_head(tmp_path, node):
    """Only the filler has seen the orphans, and it is slow to find where they end."""

    def delay_search(calls):
        if calls[0]["method"] == "eth_getBlockByNumber" and calls[0]["params"][0] in orphans:
            time.sleep(0.05)

    def follow(is_done):
        with running(path, "--rpc", f"ethereum={provider.url}") as runner:
            wait_until(lambda: is_done(runner.log.read_text()), runner)
            time.sleep(0.2)  # for the blocks that have been fetched
            stop(runner)

    sources = {
        "filler": dataset("erc20_transfers", reorg_depth=25),
        "checker": dataset("erc20_transfers", reorg_depth=25, confirmations=20),
    }
    fill = f"SELECT recipient FROM filler WHERE amount >= {WHALE}"
    check = "SELECT id, amount FROM checker WHERE dynamic_table_check('watched', recipient)"
    transforms = {
        "watched": {"type": "dynamic_table", "backend_type": "InMemory", "sql": fill},
        "kept": sql(check),
    }
    path = write_nodes(tmp_path, sources, {"seen": table("kept", table="seen")}, transforms)
    with Provider(node) as provider:
        node.mine(30)
        follow(lambda said: "filler: following" in said)
        orphans = [hex(node.head() - back) for back in range(20)]
        node.reorg(20, *(node.transfer(1, 7, amount) for amount in (1, WHALE, 2)))
        node.mine(40)
        provider.gate = delay_search
        follow(lambda said: said.count("checker: following") == 2)
    assert sorted(select(tmp_path, "SELECT amount FROM seen")) == [(str(WHALE),), ("2",)]


def test_a_key_that_a_reorg_adds_during_a_long_stop_is_fetched_for(tmp_path, node):
    factory, pool = node.tokens[:2]
    fill = f"SELECT recipient FROM src WHERE address = '{factory}'"
    transforms = {
        "watched": {"type": "dynamic_table", "backend_type": "InMemory", "sql": fill},
        "kept": sql(
            f"SELECT id, amount FROM src WHERE address = '{pool}'"
            " AND dynamic_table_check('watched', recipient)"
        ),
    }
    sources = {"src": dataset("erc20_transfers", reorg_depth=8)}
    path = write_nodes(tmp_path, sources, {"seen": table("kept")}, transforms)

    def run_until(recipient, amount):
        node.add_block(node.transfer(1, recipient, amount, token=1))
        with running(path, "--rpc", f"ethereum={node.url}") as runner:
            wait_until(lambda: amount in amounts(), runner)
            stop(runner)

    def amounts():
        made = select(tmp_path, "SELECT name FROM sqlite_schema WHERE name = 'seen'")
        return made and [int(each) for [each] in select(tmp_path, "SELECT amount FROM seen")]

    node.add_block(node.transfer(1, 6, 1))
    node.mine(20)
    run_until(6, 1)
    node.reorg(2, node.transfer(1, 7, 1))
    node.mine(10)
    node.add_block(node.transfer(1, 7, 2, token=1))
    node.mine(20)
    run_until(7, 3)
    assert sorted(amounts()) == [2, 3]

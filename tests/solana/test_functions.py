"""The Solana functions in queries, on files in the shapes that nodes and exports have."""

import json

import pytest
from harness import TOP, query, rows, sqlite, turbo
from solana_samples import SYSTEM, TOKEN, address, instruction, packed, transaction

V0 = transaction(
    "signed",
    ["payer", "payee", SYSTEM],
    [instruction(2, [0, 3], packed("IQ", 2, 7))],
    version=0,
    loadedAddresses={"writable": ["loaded"], "readonly": ["watched"]},
)


@pytest.fixture
def ask(tmp_path):
    def ask(sql, *given):
        (tmp_path / "t.jsonl").write_text("".join(json.dumps(row) + "\n" for row in given))
        return [tuple(row.values()) for row in query(sql, "--table", "t=t.jsonl", cwd=tmp_path)]

    return ask


@pytest.mark.parametrize(
    ("arguments", "row"),
    [
        ("transaction", V0),
        ("t.transaction", V0),
        ("transaction, extra", {"transaction": V0["transaction"], "extra": V0["meta"]}),
        ("reply", {"reply": V0}),
        ("reply.transaction", {"reply": V0}),
        ("text", {"text": json.dumps(V0, indent=1)}),
    ],
)
def test_meta_is_found(ask, arguments, row):
    sql = f"""SELECT a.pubkey, a.signer, a.writable, a.source
              FROM t CROSS JOIN UNNEST(gs_solana_get_accounts({arguments})) AS a"""
    assert ask(sql, row) == [
        ("payer", True, True, "transaction"),
        ("payee", False, True, "transaction"),
        (SYSTEM, False, False, "transaction"),
        ("loaded", False, True, "lookupTable"),
        ("watched", False, False, "lookupTable"),
    ]
    sql = f"""
        WITH lists AS (SELECT gs_solana_get_balance_changes({arguments}) AS changes FROM t)
        SELECT c.account, c.post_balance - c.pre_balance AS net
        FROM lists CROSS JOIN UNNEST(changes) AS c WHERE abs(c.post_balance - c.pre_balance) > 0"""
    assert ask(sql, row) == [("payer", -5000)]


def test_without_meta_there_are_no_balances(ask):
    sql = """SELECT array_length(gs_solana_get_accounts(transaction)),
                    gs_solana_get_balance_changes(transaction) FROM t"""
    assert ask(sql, {"transaction": V0["transaction"]}) == [(3, None)]


def test_past_256_accounts_there_are_none(ask):
    sql = """SELECT array_length(gs_solana_get_accounts(transaction)),
                    array_length(gs_solana_get_balance_changes(transaction)) FROM t"""
    given = [transaction("a", ["b"] * count, []) for count in (256, 257)]
    assert ask(sql, *given) == [(256, 256), (None, None)]


def decode_with(ask, argument, types, *datas):
    only = {"name": "f", "discriminator": [], "args": [{"name": "a", "type": argument}]}
    idl = json.dumps({"instructions": [only], "types": types})
    sql = f"SELECT length(_gs_decode_instruction_data('{idl}', data).value) FROM t"
    return [size for (size,) in ask(sql, *({"data": data} for data in datas))]


def test_a_value_nests_64_deep(ask):
    lists = [{"name": "L", "type": {"kind": "alias", "value": {"vec": {"defined": "L"}}}}]
    datas = [packed(f"{depth}I", *[1] * (depth - 1), 0) for depth in (64, 65, 2000)]
    assert decode_with(ask, {"defined": "L"}, lists, *datas) == [len('{"a":}') + 128, None, None]


def test_a_value_comes_to_16_mib(ask):
    enum = {"name": "E", "type": {"kind": "enum", "variants": [{"name": "x" * (2**14 - 3)}]}}
    datas = [packed(f"I{count}x", count) for count in (1023, 1024)]
    sizes = decode_with(ask, {"vec": {"defined": "E"}}, [enum], *datas)
    assert sizes == [1023 * 2**14 + len('{"a":[}'), None]


def test_a_discriminant_is_as_wide_as_its_type(ask):
    only = {"name": "f", "discriminant": {"type": "u32", "value": 258}}
    idl = json.dumps({"instructions": [only | {"args": [{"name": "n", "type": "u8"}]}]})
    sql = f"SELECT _gs_decode_instruction_data('{idl}', data).value FROM t"
    assert ask(sql, {"data": packed("IB", 258, 7)}) == [('{"n":7}',)]


def test_an_instruction_is_picked_from_a_list(ask):
    other = {"programId": SYSTEM, "data": packed("IQ", 2, 7)}
    burn = {"programId": TOKEN, "data": packed("BQ", 8, 2**64 - 1)}
    sql = f"""SELECT gs_solana_decode_token_program_instruction(
                array_filter_first(instructions, 'programId', '{TOKEN}').data) FROM t"""
    assert ask(sql, {"instructions": [other, burn]}, {"instructions": [other]}) == [
        ({"name": "Burn", "value": '{"amount":"18446744073709551615"}'},),
        (None,),
    ]


def test_indexes_are_not_taken_for_addresses():
    done = turbo("-c", "SELECT gs_solana_decode_system_program_instruction('6vx8P', [0, 3])")
    assert done.returncode != 0 and "must be a list of addresses" in done.stderr


KEY = bytes(range(32))
OWNER = packed("32s", KEY)
TOWER = {
    "root": "100",
    "lockouts": [{"slot": "101", "confirmationCount": 2}, {"slot": "401", "confirmationCount": 1}],
    "hash": OWNER,
    "timestamp": None,
    "blockId": OWNER,
    "voteAccount": "A",
    "voteAuthority": "B",
}

# A program, an instruction's data, its name, and its value with the accounts A, a sysvar and B.
NATIVE = [
    ("system_program", packed("I32s", 1, KEY), "Assign", {"owner": OWNER, "account": "A"}),
    (
        "token_program",
        packed("BBh", 33, 1, -5),
        "UpdateRateInterestBearingMint",
        {"rate": -5, "mint": "A"},
    ),
    ("associated_token_program", "", "Create", {"source": "A", "account": "Sysvar", "wallet": "B"}),
    ("stake_program", packed("I", 5), "Deactivate", {"stakeAccount": "A", "stakeAuthority": "B"}),
    (
        "vote_program",
        packed("IQ6B32sB32s", 14, 100, 2, 1, 2, 0xAC, 2, 1, KEY, 0, KEY),
        "TowerSync",
        TOWER,
    ),
    (
        "bpf_loader",
        packed("IIQB", 0, 9, 1, 255),
        "Write",
        {"offset": 9, "bytes": "0xff", "account": "A"},
    ),
    (
        "bpf_upgradeable_loader",
        packed("I", 0),
        "InitializeBuffer",
        {"account": "A", "authority": "Sysvar"},
    ),
    ("address_lookup_table", packed("IQ", 2, 2**63), None, None),
]


def test_native_programs_in_plain_sqlite():
    accounts = json.dumps(["A", "Sysvar", "B"])
    done = sqlite(
        ".nullvalue {}\n"
        + "".join(
            f"SELECT gs_solana_decode_{program}_instruction('{data}', '{accounts}');"
            for program, data, _, _ in NATIVE
        )
    )
    found = [(row.get("name"), json.loads(row.get("value", "null"))) for row in rows(done)]
    assert found == [(name, value) for _, _, name, value in NATIVE]


def test_each_row_may_bring_its_own_idl(ask):
    def idl(name, **members):
        return json.dumps({"instructions": [{"name": name, "args": []} | members]})

    # The first 8 bytes of sha256("global:initialize"), which begin so many Anchor instructions.
    hashed = packed("8B", 175, 175, 109, 31, 13, 152, 155, 237)
    event = {"name": "Done", "discriminator": [9], "fields": [{"name": "n", "type": "i8"}]}
    self_invoked = packed("8sBb", bytes.fromhex("e445a52e51cb9a1d"), 9, -1)
    assert ask(
        "SELECT _gs_decode_instruction_data(idl, data).name FROM t",
        {"idl": idl("initialize"), "data": hashed},
        {"idl": idl("listed", discriminator=[175, 175]), "data": hashed},
        {"idl": idl("Shank", discriminant={"type": "u8", "value": 175}), "data": hashed},
        {"idl": json.dumps({"events": [event]}), "data": self_invoked},
        {"idl": idl("other"), "data": hashed},
        {"idl": idl("initialize"), "data": "not base58"},
    ) == [("initialize",), ("listed",), ("Shank",), ("Done",), (None,), (None,)]


@pytest.mark.parametrize(
    ("idl", "complaint"),
    [
        ('{"a": ', "the IDL is not JSON"),
        ('{"kind": "rootNode", "program": {"instructions": []}}', "Codama"),
        ('{"events": [{"name": "Done", "discriminator": ["1"]}]}', "discriminator of 'Done'"),
    ],
)
def test_a_bad_idl_is_refused_before_any_row(idl, complaint):
    done = turbo("--validate", "-c", f"SELECT _gs_decode_instruction_data('{idl}', '')")
    assert done.returncode == 2 and complaint in done.stderr


def test_the_example_pipeline(tmp_path):
    pipeline = TOP / "doc/examples/solana/transfers.yaml"
    found = rows(turbo("-f", pipeline, "--state", tmp_path / "state.db"))
    names = {
        address(name): name
        for name in ("alice", "alice gold", "bob", "pool", "vault", "gold", "silver")
    }
    assert [
        (
            row["position"],
            names[row["source"]],
            names[row["destination"]],
            names[row["mint"]],
            row["amount"],
        )
        for row in found
    ] == [
        ("0", "alice", "bob", "silver", "2500000"),
        ("0.0", "alice", "pool", "silver", "1000000"),
        ("0.1", "vault", "alice gold", "gold", "18000000000000000000"),
    ]

"""Made-up Solana data, in the shapes that a node gives."""

import hashlib
import struct

from bench.generate import base58

TOKEN = "TokenkegQfeZyiNwAJbNbGKPFXCWuBvf9Ss623VQ5DA"
TOKEN_2022 = "TokenzQdBNbLqP5VEhdkAS6EPFLC1PHnBqCXEpPxuEb"
SYSTEM = "1" * 32


def packed(layout, *values):
    """Instruction data: little-endian `values` in base58."""
    return base58(struct.pack("<" + layout, *values))


def address(name):
    return base58(hashlib.sha256(name.encode()).digest())


def instruction(program, accounts, data):
    return {"programIdIndex": program, "accounts": accounts, "data": data}


def token_balance(index, mint, amount, decimals):
    return {
        "accountIndex": index,
        "mint": mint,
        "owner": "owner",
        "uiTokenAmount": {"amount": str(amount), "decimals": decimals},
    }


def transaction(signature, keys, instructions, version="legacy", **meta):
    """The first key signs and pays, and the last is read-only."""
    loaded = meta.get("loadedAddresses", {})
    before = [10**10 + i for i in range(len(keys) + sum(map(len, loaded.values())))]
    header = {
        "numRequiredSignatures": 1,
        "numReadonlySignedAccounts": 0,
        "numReadonlyUnsignedAccounts": 1,
    }
    message = {"accountKeys": keys, "header": header, "instructions": instructions}
    usual = {"err": None, "fee": 5000, "computeUnitsConsumed": 150, "logMessages": ["a log"]}
    usual |= {"preBalances": before, "postBalances": [before[0] - 5000, *before[1:]]}
    return {
        "transaction": {
            "message": message | {"recentBlockhash": "recent"},
            "signatures": [signature],
        },
        "meta": usual | meta,
        "version": version,
    }

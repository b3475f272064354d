"""A new server with the empty table, and for psql the rows already decoded."""

from contextlib import contextmanager
from pathlib import Path

from runs import succeed
from services.servers import PostgresServer


@contextmanager
def surround(folder):
    decode = (Path(__file__).parent / "../transfers/turbo.yaml").read_text()
    (folder / "decode.yaml").write_text(decode.replace("out.csv", "rows.csv"))
    succeed(folder / "decode.yaml")
    server = PostgresServer(fsync=True)
    try:
        database = server.empty_database()
        database.run("""
            CREATE TABLE transfers (id text PRIMARY KEY, block_number bigint, token text,
                                    payer text, payee text, amount text)
        """)
        yield database.secret
        database.run(f"\\copy transfers TO '{folder}/out.csv' CSV HEADER")
    finally:
        server.remove()

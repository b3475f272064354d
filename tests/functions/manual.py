"""Writes doc/functions.md from the declarations in ext/functions/: run `make -C build manual`."""

import functools
import re
from dataclasses import dataclass

from harness import BUILD, TOP, rows, run

PAGE = TOP / "doc" / "functions.md"

# Families that are not named here follow, in the order of the alphabet.
FIRST = ["EVM", "256-bit integers", "Solana", "Dynamic tables", "Hashes", "Encodings", "Text"]
LAST = ["Aggregates", "Window functions"]

INTRODUCTION = """\
<!-- Made from the declarations in ext/functions/ by `make -C build manual`. -->
# Functions

Names are not case-sensitive. Unless a description says otherwise, a NULL argument gives NULL and
positions count from 1. [SQL](sql.md) has the syntax, the types and the operators.

In plain `sqlite3` each function is called `turbo_NAME`, and also `NAME` where SQLite has no
function of that name. Functions that compile to SQLite's own, such as `count`, `min`, `max`, `rank`
and `lag`, are not added a second time.

| In a signature | Means |
|---|---|
| `x?`, `x...` | `x` is optional; `x` may be repeated |
| `DECIMAL`, `TIMESTAMP`, `STRUCT` | any type of that kind |
| `ANY` | any type |
| `T`, `K`, `V` | any type; the arguments with one letter are cast to a common type |
| `TEXTUAL` | anything that can be cast to `VARCHAR` |
| `JSON` | JSON text, or a list, struct, map or `VARIANT` |
"""

NOTES = {
    "Aggregates": """\
Aggregates skip NULLs, and take `DISTINCT`, `ORDER BY`, `FILTER (WHERE …)` and `OVER`. A streaming
`sql` transform may not use them or window functions.
""",
    "Flink": """\
A `sql-operation` has these functions as well as those above. Where both have the same name, it uses
the one here. In plain `sqlite3` they are called `turbo_flink_NAME`.
""",
}


@dataclass
class Declaration:
    family: str
    signature: str
    help: str
    example: str
    dialect: str
    kind: str
    is_internal: bool
    is_direct_only: bool
    has_code: bool

    @property
    def names(self):
        """Without the operators."""
        return [name for name in self.signature.split("(")[0].split() if re.match(r"\w", name)]

    @property
    def section(self):
        return "Flink" if self.dialect == "flink" else self.family


@functools.cache
def declarations():
    return [Declaration(**row) for row in rows(run([BUILD / "tests/functions/declarations"]))]


def code(text):
    fence = "``" if "`" in text else "`"
    return f"{fence}{text}{fence}" if text else "the empty string"


def entry(declaration):
    name, *aliases = declaration.names
    call = name + declaration.signature[declaration.signature.index("(") :]
    also = f" Also {', '.join(map(code, aliases))}." if aliases else ""
    example, result = declaration.example.rsplit(" => ", 1)
    return (
        f"- **{code(call.replace('->', '→'))}**<br>\n"
        f"  {declaration.help}{also}<br>\n"
        f"  {code(example)} gives {code(result)}\n"
    )


def page():
    public = [declaration for declaration in declarations() if not declaration.is_internal]
    ends = [*LAST, "Flink"]
    titles = FIRST + sorted({each.section for each in public} - {*FIRST, *ends}) + ends
    links = [f"[{title}](#{title.lower().replace(' ', '-')})" for title in titles]
    parts = [INTRODUCTION, " ·\n".join(links) + "\n"]
    for title in titles:
        entries = "".join(entry(each) for each in public if each.section == title)
        parts += [f"## {title}\n", NOTES.get(title), entries]
    return "\n".join(filter(None, parts))


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")

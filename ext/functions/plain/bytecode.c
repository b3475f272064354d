#include "ext/types/sqlite_api.h"

#include "ext/functions/plain/bytecode.h"

// The columns of EXPLAIN.
enum { ADDRESS, OPCODE, P1, P2, P3, P4, P5 };

// Each name has a space on either side. The most frequent come first.
static const struct {
    const char *names;
    Action action;
    const char *spelling;
} opcodes[] = {
    {" Integer Int64 Real ", ACTION_NUMBER},
    {" String8 String Rowid IdxRowid NewRowid Sequence Count ZeroOrNull ", ACTION_SCALAR},
    {" Function PureFunc ", ACTION_CALL},
    {" AggStep ", ACTION_AGGREGATE},
    {" Column ", ACTION_COLUMN},
    {" Goto ", ACTION_JUMP},
    {" Init ", ACTION_START},
    {" Yield ", ACTION_YIELD},
    {" Copy SCopy IntCopy ", ACTION_COPY},
    {" Once Halt ResultRow Transaction Next Prev Rewind Last IsNull Affinity RealAffinity CollSeq"
     " AggFinal AggInverse Gosub Return EndCoroutine Jump IfPos IfNotZero DecrJumpZero MustBeInt"
     " AddImm SorterSort SorterNext Sort ResetSorter Close Delete IdxDelete NullRow IfNullRow"
     " DeferredSeek FinishSeek IdxGE IdxGT IdxLE IdxLT NotExists NoConflict HaltIfNull Filter"
     " FilterAdd VOpen VFilter VNext VBegin TableLock TypeCheck ClrSubtype ElseEq SeekScan SeekHit"
     " IfNoHope IfNotOpen IfEmpty SequenceTest RowSetAdd RowSetTest SoftNull Noop Explain ",
     ACTION_NONE},
    {" Null BeginSubrtn ", ACTION_NULL},
    {" Blob Param ", ACTION_ANYTHING},
    {" Variable ", ACTION_PARAMETER},
    {" Move ", ACTION_MOVE},
    {" Add ", ACTION_BINARY, "+"},
    {" Subtract ", ACTION_BINARY, "-"},
    {" Multiply ", ACTION_BINARY, "*"},
    {" Divide ", ACTION_BINARY, "/"},
    {" Remainder ", ACTION_BINARY, "%"},
    {" BitAnd ", ACTION_BINARY, "&"},
    {" BitOr ", ACTION_BINARY, "|"},
    {" ShiftLeft ", ACTION_BINARY, "<<"},
    {" ShiftRight ", ACTION_BINARY, ">>"},
    {" And ", ACTION_BINARY, "AND"},
    {" Or ", ACTION_BINARY, "OR"},
    {" BitNot ", ACTION_UNARY, "~"},
    {" Not ", ACTION_UNARY, "NOT"},
    {" IsTrue ", ACTION_UNARY, "IS TRUE"},
    {" If IfNot ", ACTION_TEST, "test of a condition"},
    {" Concat ", ACTION_CONCATENATE, "||"},
    {" Cast ", ACTION_CAST, "CAST"},
    {" Eq Ne Lt Le Gt Ge ", ACTION_COMPARE},
    {" Permutation ", ACTION_PERMUTE},
    {" Compare ", ACTION_ORDER},
    {" AggValue ", ACTION_WINDOW_VALUE},
    {" NotNull ", ACTION_JUMP_IF_SET},
    {" InitCoroutine ", ACTION_COROUTINE},
    {" OpenRead OpenWrite ReopenIdx ", ACTION_OPEN_TABLE},
    {" OpenEphemeral OpenAutoindex SorterOpen ", ACTION_OPEN_SCRATCH},
    {" OpenDup ", ACTION_OPEN_TWIN},
    {" OpenPseudo ", ACTION_OPEN_RECORD},
    {" MakeRecord ", ACTION_MAKE_RECORD},
    {" Insert ", ACTION_INSERT},
    {" IdxInsert SorterInsert ", ACTION_INSERT_KEY},
    {" Found NotFound SeekGE SeekGT SeekLE SeekLT ", ACTION_LOOK_UP},
    {" SeekRowid ", ACTION_LOOK_UP_ROW},
    {" SorterData ", ACTION_SORTED_ROW},
    {" RowData ", ACTION_QUEUED_ROW},
    {" VColumn ", ACTION_VIRTUAL_COLUMN},
};

static bool is_listed(const char *names, const char *name) {
    size_t size = strlen(name);
    for (const char *at = names; size && (at = strstr(at + 1, name));)
        if (at[-1] == ' ' && at[size] == ' ')
            return true;
    return false;
}

static Instruction read_instruction(sqlite3_stmt *listing, Arena *arena) {
    Instruction instruction = {
        .address = sqlite3_column_int(listing, ADDRESS),
        .p1 = sqlite3_column_int(listing, P1),
        .p2 = sqlite3_column_int(listing, P2),
        .p3 = sqlite3_column_int(listing, P3),
        .p5 = sqlite3_column_int(listing, P5),
    };
    const char *name = (const char *)sqlite3_column_text(listing, OPCODE);
    for (size_t i = 0; name && i < COUNT_OF(opcodes); i++) {
        if (is_listed(opcodes[i].names, name)) {
            instruction.action = opcodes[i].action;
            instruction.spelling = opcodes[i].spelling;
            break;
        }
    }
    // IN looks for a NULL among its values by folding them into one register with BitAnd.
    bool is_folding = instruction.p1 == instruction.p2 || instruction.p1 == instruction.p3;
    if (name && strcmp(name, "BitAnd") == 0 && is_folding)
        return (Instruction){ACTION_SCALAR, .address = instruction.address, .p2 = instruction.p3};
    Action action = instruction.action;
    if (action == ACTION_CALL || action == ACTION_AGGREGATE || action == ACTION_PERMUTE ||
        action == ACTION_OPEN_TABLE) {
        const char *p4 = (const char *)sqlite3_column_text(listing, P4);
        instruction.p4 = arena_copy(arena, text_of(p4 ? p4 : ""));
    }
    return instruction;
}

int bytecode_read(sqlite3 *db, const char *sql, Arena *arena, Bytecode *bytecode) {
    // A pragma takes effect when it is prepared, even under EXPLAIN.
    if (text_is_any_case(text_take(text_trim(text_of(sql)), strlen("PRAGMA")), "PRAGMA"))
        return SQLITE_OK;
    Text explain = arena_format(arena, "EXPLAIN %s", sql);
    sqlite3_stmt *listing = NULL;
    int status =
        arena->failed ? SQLITE_NOMEM : sqlite3_prepare_v2(db, explain.data, -1, &listing, NULL);
    if (status != SQLITE_OK)
        return status;
    while (!arena->failed && sqlite3_step(listing) == SQLITE_ROW)
        (void)vector_push(arena, bytecode, read_instruction(listing, arena));
    status = sqlite3_finalize(listing);
    return arena->failed ? SQLITE_NOMEM : status;
}

// One pass over the instructions, in order, notes what each register may hold. Where paths meet,
// as after CASE, coalesce or the arms of a UNION ALL, a register may hold what any of them left.
#include "ext/types/sqlite_api.h"

#include "ext/codec/number.h"
#include "ext/functions/plain/bytecode.h"
#include "ext/functions/plain/flow.h"
#include "ext/functions/plain/operand.h"

enum { AFFINITY_MASK = 0x47, AFFINITY_BLOB = 'A' }; // the affinities above it are text and numbers
enum { SAMPLE_ROWS = 1000 };

// The columns of a record, or of all the records in a temporary table.
typedef VECTOR(Operand) Record;

typedef struct {
    Operand operand;
    Record *record;            // if it holds one
    const Instruction *column; // that loaded it from a table of the user's; or NULL
    int coroutine_end;         // the address, if it is a coroutine's own register
} Register;

typedef struct {
    Record *records;            // of a temporary table
    const Instruction *opening; // of any other that is not virtual
} Cursor;

// What a register holds on a path that skips ahead.
typedef struct Arrival {
    int number;
    Operand operand;
    struct Arrival *next;
} Arrival;

typedef struct {
    sqlite3 *db;
    const Instruction *program; // the statement's, or one trigger's
    int size;
    VECTOR(Register) registers;
    VECTOR(Cursor) cursors;
    Arrival **arrivals;  // by address
    VECTOR(int) written; // the registers, in order, since a coroutine last gave a row
    Register spare_register;
    Cursor spare_cursor; // the spares stand in once memory has run out
    Verdict verdict;
    Arena arena;
    Error *error;
} Flow;

// ---- Registers and cursors. Looking one up may move the others.

static Register *register_at(Flow *flow, int number) {
    while (number >= (int)flow->registers.count)
        if (!vector_push(&flow->arena, &flow->registers, (Register){OPERAND_UNKNOWN}))
            return &flow->spare_register;
    return number < 0 ? &flow->spare_register : &flow->registers.items[number];
}

static Cursor *cursor_at(Flow *flow, int number) {
    while (number >= (int)flow->cursors.count)
        if (!vector_push(&flow->arena, &flow->cursors, (Cursor){0}))
            return &flow->spare_cursor;
    return number < 0 ? &flow->spare_cursor : &flow->cursors.items[number];
}

static Operand operand_at(Flow *flow, int number) {
    return register_at(flow, number)->operand;
}

static void store(Flow *flow, int number, Register value) {
    *register_at(flow, number) = value;
    (void)vector_push(&flow->arena, &flow->written, number);
}

static void store_operand(Flow *flow, int number, Operand operand) {
    store(flow, number, (Register){operand});
}

static void copy(Flow *flow, int from, int to, int count) {
    for (int i = 0; i < count; i++)
        store(flow, to + i, *register_at(flow, from + i));
}

// `number` need not be a register's at all.
static void forget(Flow *flow, int number) {
    if (number < (int)flow->registers.count)
        *register_at(flow, number) = (Register){OPERAND_UNKNOWN};
}

// ---- Paths

static void send_ahead(Flow *flow, int number, int address) {
    Arrival *arrival = arena_new(&flow->arena, Arrival);
    if (!arrival || address < 0 || address >= flow->size)
        return;
    *arrival = (Arrival){number, operand_at(flow, number), flow->arrivals[address]};
    flow->arrivals[address] = arrival;
}

static void receive(Flow *flow, int address) {
    for (const Arrival *arrival = flow->arrivals[address]; arrival; arrival = arrival->next)
        store_operand(flow, arrival->number, operand_at(flow, arrival->number) | arrival->operand);
}

// The row that a coroutine gives is among the registers that it has written.
static void yield_row(Flow *flow, int coroutine) {
    int end = register_at(flow, coroutine)->coroutine_end;
    for (size_t i = 0; i < flow->written.count; i++)
        send_ahead(flow, flow->written.items[i], end);
    flow->written.count = 0;
}

// ---- Records

static Operand field_of(const Record *record, int index) {
    return record && (size_t)index < record->count ? record->items[index] : OPERAND_UNKNOWN;
}

static void make_record(Flow *flow, const Instruction *making) {
    Record *record = arena_new(&flow->arena, Record);
    for (int i = 0; record && i < making->p2; i++)
        (void)vector_push(&flow->arena, record, operand_at(flow, making->p1 + i));
    store(flow, making->p3, (Register){OPERAND_UNKNOWN, record});
}

static void insert(Flow *flow, const Instruction *insertion) {
    Record *table = cursor_at(flow, insertion->p1)->records;
    const Record *record = register_at(flow, insertion->p2)->record;
    if (!table)
        return;
    while (record && table->count < record->count)
        if (!vector_push(&flow->arena, table, 0))
            return;
    for (size_t i = 0; i < table->count; i++)
        table->items[i] |= field_of(record, (int)i);
}

static void read_record(Flow *flow, const Instruction *reading) {
    Record *table = cursor_at(flow, reading->p1)->records;
    for (size_t i = 0; reading->action == ACTION_QUEUED_ROW && table && i < table->count; i++)
        table->items[i] |= OPERAND_UNKNOWN;
    store(flow, reading->p2, (Register){OPERAND_UNKNOWN, table});
}

static void read_column(Flow *flow, const Instruction *reading) {
    Cursor cursor = *cursor_at(flow, reading->p1);
    if (cursor.opening && cursor.opening->action == ACTION_OPEN_RECORD)
        cursor.records = register_at(flow, cursor.opening->p2)->record;
    if (cursor.records)
        store_operand(flow, reading->p3, field_of(cursor.records, reading->p2));
    else
        store(flow, reading->p3, (Register){OPERAND_UNKNOWN, .column = reading});
}

// ---- Comparisons

static sqlite3_stmt *prepare_and_free(sqlite3 *db, char *sql) {
    sqlite3_stmt *statement = NULL;
    if (sql)
        sqlite3_prepare_v2(db, sql, -1, &statement, NULL);
    sqlite3_free(sql);
    return statement;
}

// Whether the first rows of a table have a number or text in a column, and no BLOB.
static bool holds_scalars(sqlite3 *db, const Instruction *opening, int column) {
    const char *database = sqlite3_db_name(db, opening->p3);
    const char *find = "SELECT name FROM \"%w\".sqlite_schema WHERE rootpage = %d";
    sqlite3_stmt *finding = prepare_and_free(db, sqlite3_mprintf(find, database, opening->p2));
    sqlite3_stmt *scan = NULL;
    if (finding && sqlite3_step(finding) == SQLITE_ROW)
        scan =
            prepare_and_free(db, sqlite3_mprintf("SELECT * FROM \"%w\".\"%w\" LIMIT %d", database,
                                                 sqlite3_column_text(finding, 0), SAMPLE_ROWS));
    bool has_value = false, has_blob = false;
    while (scan && !has_blob && sqlite3_step(scan) == SQLITE_ROW) {
        has_value |= sqlite3_column_type(scan, column) != SQLITE_NULL;
        has_blob |= sqlite3_column_type(scan, column) == SQLITE_BLOB;
    }
    sqlite3_finalize(scan);
    sqlite3_finalize(finding);
    return has_value && !has_blob;
}

// A column that is declared for numbers or text. A virtual table is taken at its word, but an
// ordinary one lets any column store 256-bit values.
static Operand declared_operand(Flow *flow, Register value) {
    if (!value.column)
        return value.operand;
    if (value.column->action == ACTION_VIRTUAL_COLUMN)
        return OPERAND_SCALAR;
    const Instruction *opening = cursor_at(flow, value.column->p1)->opening;
    bool is_table = opening && opening->action == ACTION_OPEN_TABLE &&
                    !text_starts_with(opening->p4, TEXT("k(")); // the key of an index
    return is_table && holds_scalars(flow->db, opening, value.column->p2) ? OPERAND_SCALAR
                                                                          : value.operand;
}

static bool compare(Flow *flow, Operand a, Operand b) {
    if ((a | b) & (OPERAND_WIDE | OPERAND_DIGITS) && (a | b) & OPERAND_PARAMETER)
        flow->verdict = VERDICT_UP_TO_PARAMETERS;
    return operand_check_comparison(a, b, flow->error);
}

static bool compare_registers(Flow *flow, const Instruction *comparison) {
    Register a = *register_at(flow, comparison->p1);
    Register b = *register_at(flow, comparison->p3);
    bool is_declared = (comparison->p5 & AFFINITY_MASK) > AFFINITY_BLOB;
    if (is_declared && (a.operand | b.operand) & OPERAND_WIDE)
        return compare(flow, declared_operand(flow, a), declared_operand(flow, b));
    return compare(flow, a.operand, b.operand);
}

// Only the first key is checked: an earlier key may keep the values of a later one apart.
static bool order_rows(Flow *flow, const Instruction *ordering) {
    int64_t key = 0;
    if (ordering->address > 0 && ordering[-1].action == ACTION_PERMUTE) {
        Text keys = text_drop(ordering[-1].p4, strlen("["));
        if (!keys.size || !number_parse_integer(text_take(keys, strcspn(keys.data, ",]")), &key))
            return true;
    }
    Operand a = operand_at(flow, ordering->p1 + (int)key);
    return operand_check_order(a | operand_at(flow, ordering->p2 + (int)key), flow->error);
}

// ---- Instructions

static bool call(Flow *flow, const Instruction *calling) {
    Text name = arena_copy(&flow->arena, text_take(calling->p4, text_find(calling->p4, TEXT("("))));
    if (!name.data)
        return error_set_memory(flow->error);
    OperandCall known = {.name = name, .is_aggregate = calling->action == ACTION_AGGREGATE};
    known.first = operand_at(flow, calling->p2);
    known.second = operand_at(flow, calling->p2 + 1);
    Operand result;
    if (!operand_check_call(flow->db, &known, &result, flow->error))
        return false;
    if (result & (OPERAND_WIDE | OPERAND_DIGITS) && flow->verdict == VERDICT_UNCONCERNED)
        flow->verdict = VERDICT_SOUND;
    store_operand(flow, calling->p3, result);
    return true;
}

static bool compute(Flow *flow, const Instruction *operation, Operand inputs, int output) {
    store_operand(flow, output, OPERAND_SCALAR);
    return operand_check_number(inputs, operation->spelling, flow->error);
}

static bool cast(Flow *flow, const Instruction *casting) {
    Operand operand = operand_at(flow, casting->p1);
    if (casting->p2 != AFFINITY_BLOB)
        return compute(flow, casting, operand, casting->p1);
    store_operand(flow, casting->p1, OPERAND_UNKNOWN);
    return true;
}

// The instructions that only carry values from place to place.
static void carry(Flow *flow, const Instruction *instruction) {
    int p1 = instruction->p1, p2 = instruction->p2, p3 = instruction->p3;
    switch (instruction->action) {
    case ACTION_NONE:
    case ACTION_START:
    case ACTION_PERMUTE:
        break;
    case ACTION_NULL:
        for (int number = p2; number == p2 || number <= p3; number++)
            store_operand(flow, number, 0);
        break;
    case ACTION_NUMBER:
        store_operand(flow, p2, OPERAND_SCALAR | OPERAND_NUMBER);
        break;
    case ACTION_SCALAR:
        store_operand(flow, p2, OPERAND_SCALAR);
        break;
    case ACTION_ANYTHING:
        store_operand(flow, p2, OPERAND_UNKNOWN);
        break;
    case ACTION_PARAMETER:
        store_operand(flow, p2, OPERAND_PARAMETER);
        break;
    case ACTION_COPY:
        copy(flow, p1, p2, p3 + 1);
        break;
    case ACTION_MOVE:
        copy(flow, p1, p2, p3);
        break;
    case ACTION_WINDOW_VALUE:
        copy(flow, p1, p3, 1);
        break;
    case ACTION_JUMP: // a branch of a CASE has just written its result
        if (flow->written.count)
            send_ahead(flow, flow->written.items[flow->written.count - 1], p2);
        break;
    case ACTION_JUMP_IF_SET:
        send_ahead(flow, p1, p2);
        break;
    case ACTION_COROUTINE:
        if (p2)
            register_at(flow, p1)->coroutine_end = p2;
        break;
    case ACTION_YIELD:
        if (!p2)
            yield_row(flow, p1);
        break;
    default:
        forget(flow, p1);
        forget(flow, p2);
        forget(flow, p3);
    }
}

// The instructions that work with cursors and records.
static bool access(Flow *flow, const Instruction *instruction) {
    int p1 = instruction->p1;
    Record *records = NULL;
    switch (instruction->action) {
    case ACTION_OPEN_TABLE:
    case ACTION_OPEN_RECORD:
        *cursor_at(flow, p1) = (Cursor){.opening = instruction};
        return true;
    case ACTION_OPEN_SCRATCH:
        *cursor_at(flow, p1) = (Cursor){arena_new(&flow->arena, Record)};
        return true;
    case ACTION_OPEN_TWIN:
        records = cursor_at(flow, instruction->p2)->records;
        *cursor_at(flow, p1) = (Cursor){records};
        return true;
    case ACTION_MAKE_RECORD:
        make_record(flow, instruction);
        return true;
    case ACTION_INSERT:
        insert(flow, instruction);
        return true;
    case ACTION_INSERT_KEY:
        insert(flow, instruction);
        return operand_check_order(field_of(cursor_at(flow, p1)->records, 0), flow->error);
    case ACTION_LOOK_UP:
        records = cursor_at(flow, p1)->records;
        return compare(flow, operand_at(flow, instruction->p3), field_of(records, 0));
    case ACTION_LOOK_UP_ROW:
        return compare(flow, operand_at(flow, instruction->p3), OPERAND_SCALAR);
    case ACTION_SORTED_ROW:
    case ACTION_QUEUED_ROW:
        read_record(flow, instruction);
        return true;
    case ACTION_COLUMN:
    case ACTION_VIRTUAL_COLUMN:
        read_column(flow, instruction);
        return true;
    default:
        carry(flow, instruction);
        return true;
    }
}

static bool follow(Flow *flow, const Instruction *instruction) {
    int p1 = instruction->p1, p2 = instruction->p2, p3 = instruction->p3;
    Operand left;
    switch (instruction->action) {
    case ACTION_CALL:
    case ACTION_AGGREGATE:
        return call(flow, instruction);
    case ACTION_UNARY:
        return compute(flow, instruction, operand_at(flow, p1), p2);
    case ACTION_BINARY:
        left = operand_at(flow, p2);
        return compute(flow, instruction, left | operand_at(flow, p1), p3);
    case ACTION_CONCATENATE:
        left = operand_at(flow, p2);
        if (!operand_check_concatenation(left, operand_at(flow, p1), flow->error))
            return false;
        store_operand(flow, p3, OPERAND_UNKNOWN);
        return true;
    case ACTION_TEST:
        return operand_check_number(operand_at(flow, p1), instruction->spelling, flow->error);
    case ACTION_CAST:
        return cast(flow, instruction);
    case ACTION_COMPARE:
        return compare_registers(flow, instruction);
    case ACTION_ORDER:
        return order_rows(flow, instruction);
    default:
        return access(flow, instruction);
    }
}

static bool follow_range(Flow *flow, int start, int end) {
    for (int address = start; address < end; address++) {
        receive(flow, address);
        if (!follow(flow, &flow->program[address]))
            return false;
    }
    return true;
}

static bool follow_program(Flow *flow, const Instruction *program, int size) {
    flow->program = program;
    flow->size = size;
    flow->registers.count = flow->cursors.count = flow->written.count = 0;
    flow->arrivals = arena_array(&flow->arena, Arrival *, (size_t)size);
    if (!flow->arrivals)
        return error_set_memory(flow->error);
    int constants = program->action == ACTION_START && program->p2 < size ? program->p2 : size;
    if (!follow_range(flow, constants, size))
        return false;
    flow->written.count = 0;
    return follow_range(flow, 0, constants);
}

static bool follow_programs(Flow *flow, const Bytecode *bytecode) {
    for (size_t start = 0, end = 1; start < bytecode->count; start = end++) {
        while (end < bytecode->count && bytecode->items[end].address > 0)
            end++;
        if (!follow_program(flow, &bytecode->items[start], (int)(end - start)))
            return false;
    }
    return true;
}

Verdict flow_examine(sqlite3 *db, const char *sql, Error *error) {
    Flow flow = {.db = db, .verdict = VERDICT_UNCONCERNED, .error = error};
    Bytecode bytecode = {0};
    int status = bytecode_read(db, sql, &flow.arena, &bytecode);
    if (status != SQLITE_OK)
        flow.verdict = VERDICT_UNREADABLE;
    else if (!follow_programs(&flow, &bytecode))
        flow.verdict = VERDICT_REFUSED;
    if (status == SQLITE_NOMEM || flow.arena.failed) {
        error_format_memory(error);
        flow.verdict = VERDICT_REFUSED;
    }
    arena_free(&flow.arena);
    return flow.verdict;
}

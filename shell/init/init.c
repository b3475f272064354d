#include "shell/init/init.h"

#include "ext/codec/json/json.h"
#include "ext/files/output.h"
#include "ext/functions/families/evm_abi.h"
#include "shell/init/draft.h"
#include "shell/messages.h"

static bool read_flags(const Options *options, PipelineDraft *draft, Error *error) {
    for (const char *c = options->chain; c && *c; c++)
        if (!ascii_is_word(*c) && *c != '-')
            return error_set(error, "--chain takes a name such as ethereum or base");
    for (size_t i = 0; i < options->addresses.count; i++) {
        Text rest = text_of(options->addresses.items[i]);
        for (Text address; text_split(&rest, ',', &address);)
            if (!vector_push(&draft->arena, &draft->addresses, text_trim(address)))
                return error_set_memory(error);
    }
    return true;
}

// Codama's IDLs count too, so that they are refused as such.
static bool is_idl(Text text) {
    Text member;
    return json_validate(text, &(Error){0}) &&
           (json_find_member(text, TEXT("instructions"), &member) ||
            json_find_member(text, TEXT("program"), &member));
}

static const char *abi_path(void *options, Text url) {
    return bindings_find(&((const Options *)options)->settings.abis, url);
}

static bool write_pipeline(const Options *options, PipelineDraft *draft, Error *error) {
    const Host host = {.context = (void *)options, .abi_path = abi_path};
    Text text;
    if (!fetch_abi_early(&host, text_of(draft->origin), TEXT(""), true, &text, error))
        return false;
    text = text_trim(text);
    bool is_solana = is_idl(text);
    if (draft->chain && is_solana != text_starts_with(text_of(draft->chain), TEXT("solana")))
        return error_set(error, "--chain %s does not go with %s", draft->chain,
                         is_solana ? "a Solana program's IDL" : "an EVM contract's ABI");
    return (is_solana ? draft_solana_pipeline : draft_evm_pipeline)(draft, text, error);
}

Status init_run(const Options *options) {
    PipelineDraft draft = {options->init, options->chain};
    Error error;
    Status status = STATUS_DONE;
    if (!read_flags(options, &draft, &error) || !write_pipeline(options, &draft, &error))
        status = error_may_pass(&error) ? STATUS_FAILED : STATUS_REFUSED;
    else if (!output_print(buffer_text(&draft.out), &error))
        status = STATUS_FAILED;
    if (status == STATUS_REFUSED || (status == STATUS_FAILED && !print_has_no_reader()))
        message_error(&error);
    buffer_free(&draft.out);
    hash_table_free(&draft.nodes);
    arena_free(&draft.arena);
    return status;
}

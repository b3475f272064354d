#include "pipeline/clients/kafka/registry.h"

#include "ext/codec/json/json.h"
#include "ext/codec/number.h"
#include "pipeline/config/secret.h"

#include <endian.h>
#include <inttypes.h>
#include <stdio.h>

enum { HTTP_UNAUTHORIZED = 401, HTTP_FORBIDDEN = 403, HTTP_NOT_FOUND = 404, HTTP_CONFLICT = 409 };

// ---- Frames

void kafka_append_frame(Buffer *out, int64_t id) {
    uint32_t bytes = htobe32((uint32_t)id);
    buffer_append_byte(out, '\0');
    buffer_append(out, (Text){(const char *)&bytes, sizeof bytes});
}

bool kafka_read_frame(Text message, int64_t *id) {
    uint32_t bytes;
    if (message.size < KAFKA_FRAME_SIZE || message.data[0] != '\0')
        return false;
    memcpy(&bytes, message.data + 1, sizeof bytes);
    *id = be32toh(bytes);
    return true;
}

// ---- Connecting

static bool judge(const Node *node, HttpExchange *exchange, Error *error) {
    (void)node;
    bool is_lookup = !exchange->body.data;
    return (is_lookup && exchange->status == HTTP_NOT_FOUND) ||
           http_expect_success(exchange, error);
}

static void add_login(KafkaRegistry *registry, const Secret *secret, Arena *arena) {
    const char *user = secret_field(secret, "schemaRegistryUsername", arena);
    const char *password = secret_field(secret, "schemaRegistryPassword", arena);
    if (!user || !*user)
        return;
    registry->headers[registry->header_count++] = http_basic_authorization(user, password, arena);
}

bool kafka_registry_open(KafkaRegistry *registry, const KafkaClient *client, Error *error) {
    Arena *arena = client->node->arena;
    Secret secret;
    if (!secret_read(client->secret_name, arena, &secret, error))
        return false;
    *registry = (KafkaRegistry){
        .client = {client->node, judge},
        .url = client->registry_url ? client->registry_url
                                    : secret_field(&secret, "schemaRegistryUrl", arena),
        .subject = arena_format(arena, "%s-value", client->topic).data,
        .headers = {{TEXT("Content-Type"), TEXT("application/vnd.schemaregistry.v1+json")}},
        .header_count = 1};
    add_login(registry, &secret, arena);
    if (arena->failed)
        return error_set_memory(error);
    if (!registry->url || !*registry->url) {
        error_format(error, "Avro needs a schema registry");
        return error_hint(error,
                          "set `schema_registry_url`, or schemaRegistryUrl in the secret %s; for "
                          "messages in JSON, write `data_format: json`",
                          secret.name);
    }
    return (http_check_url(registry->url, error) || error_prefix(error, "schema registry")) &&
           node_client_open(&registry->client, (HttpOptions){.retries = OPENING_RETRIES}, error);
}

bool kafka_registry_be_patient(KafkaRegistry *registry, Error *error) {
    node_client_close(&registry->client);
    return node_client_open(&registry->client, (HttpOptions){0}, error);
}

void kafka_registry_close(KafkaRegistry *registry) {
    node_client_close(&registry->client);
    buffer_free(&registry->exchange.reply);
}

// ---- Requests

static bool explain_failure(const KafkaRegistry *registry, Error *error) {
    long status = registry->exchange.status;
    if (status == HTTP_UNAUTHORIZED || status == HTTP_FORBIDDEN)
        error_format_hint(error,
                          "check schemaRegistryUsername and schemaRegistryPassword in the secret");
    if (status == HTTP_CONFLICT) {
        error->is_external = false;
        error_format_hint(error,
                          "the columns do not fit the earlier schemas of %s: keep their types, "
                          "or write to another topic",
                          registry->subject);
    }
    return error_prefix(error, "schema registry");
}

// The reply is a JSON object, or else is empty because nothing is at that path.
PRINTF_LIKE(5)
static bool request(KafkaRegistry *registry, Text body, Text *reply, Error *error,
                    const char *path_format, ...) {
    char path[512];
    va_list arguments;
    va_start(arguments, path_format);
    (void)vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);

    Buffer url = {0};
    buffer_format(&url, "%s%s%s", registry->url,
                  text_ends_with(text_of(registry->url), TEXT("/")) ? "" : "/", path);
    HttpExchange *exchange = &registry->exchange;
    *exchange = (HttpExchange){buffer_string(&url), registry->headers, registry->header_count, body,
                               .reply = exchange->reply};
    bool ok = buffer_check(&url, error) && node_client_send(&registry->client, exchange, 1, error);
    buffer_free(&url);
    if (!ok)
        return explain_failure(registry, error);
    *reply = text_trim(buffer_text(&exchange->reply));
    if (json_kind(*reply) != JSON_KIND_OBJECT || !json_validate(*reply, error))
        return error_set(error, "%s does not answer as a schema registry does",
                         http_origin(registry->url).string);
    reply->size = exchange->status == HTTP_NOT_FOUND ? 0 : reply->size;
    return true;
}

static bool read_number(Text reply, const char *name, int64_t *number, Error *error) {
    Text json;
    return (json_find_member(reply, text_of(name), &json) && number_parse_integer(json, number)) ||
           error_set(error, "the schema registry's reply has no %s", name);
}

static bool read_schema(Text reply, Arena *arena, Text *schema, Error *error) {
    Text json;
    if (json_find_member(reply, TEXT("schemaType"), &json) && !text_is(json, "\"AVRO\""))
        return error_set(error, "the registered schema is %.*s, not Avro", TEXT_BRIEF(json));
    if (!json_find_member(reply, TEXT("schema"), &json) || json_kind(json) != JSON_KIND_STRING)
        return error_set(error, "the schema registry's reply has no schema");
    *schema = arena_copy(arena, json_read_string(json, arena));
    return !arena->failed || error_set_memory(error);
}

bool kafka_registry_find_version(KafkaRegistry *registry, int64_t version, Arena *arena,
                                 RegisteredSchema *found, Error *error) {
    char name[24] = "latest";
    if (version != REGISTRY_LATEST)
        (void)snprintf(name, sizeof name, "%" PRId64, version);
    Text reply;
    if (!request(registry, (Text){0}, &reply, error, "subjects/%s/versions/%s", registry->subject,
                 name))
        return false;
    *found = (RegisteredSchema){.exists = reply.size > 0};
    return !found->exists || (read_number(reply, "id", &found->id, error) &&
                              read_number(reply, "version", &found->version, error) &&
                              read_schema(reply, arena, &found->json, error));
}

bool kafka_registry_find_id(KafkaRegistry *registry, int64_t id, Arena *arena,
                            RegisteredSchema *found, Error *error) {
    Text reply;
    if (!request(registry, (Text){0}, &reply, error, "schemas/ids/%" PRId64, id))
        return false;
    *found = (RegisteredSchema){.exists = reply.size > 0, .id = id};
    return !found->exists || read_schema(reply, arena, &found->json, error);
}

bool kafka_registry_add(KafkaRegistry *registry, Text json, int64_t *id, Error *error) {
    Buffer body = {0};
    buffer_append_string(&body, "{\"schema\":");
    json_append_string(&body, json);
    buffer_append_byte(&body, '}');
    Text reply;
    bool ok = buffer_check(&body, error) &&
              request(registry, buffer_text(&body), &reply, error, "subjects/%s/versions",
                      registry->subject) &&
              read_number(reply, "id", id, error);
    buffer_free(&body);
    return ok;
}

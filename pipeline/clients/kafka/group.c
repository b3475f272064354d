// A runner's place in a consumer group. The group's offsets are the record of progress, and one is
// committed only when a checkpoint has shown that every sink has the rows before it.
//
// When the group takes its partitions back, the runner keeps them until such a checkpoint has
// passed. Otherwise rows still on their way could overwrite newer ones from the next owner.
//
// A partition's first offset is committed before any of its messages is read. So if a sink has rows
// of a partition for which the group has no offset, the brokers have dropped that offset, as they
// do when the topic is deleted. The sink's offsets may then mean other messages.
#include "pipeline/clients/kafka/consumer.h"
#include "pipeline/connector/sharing.h"
#include "pipeline/connector/source.h"

#include <assert.h>
#include <inttypes.h>

enum { LEAVING_MS = 1000, LEAVING_STEP_MS = 5 };

// What is saved is one of these bytes, then the offsets.
enum { SAVED_USUAL = 'u', SAVED_DRAINED = 'd' };

static bool hint_at_new_topic(Error *error) {
    return error_hint(error, "if the topic was deleted and made again, give the source a new name "
                             "to add the new rows to the old, or --rebuild the sink to keep only "
                             "the new. If it was not, reset the group's offsets to the earliest, "
                             "and no row will count twice");
}

// ---- Where to start in a partition

static bool check_unread(KafkaConsumer *consumer, int32_t partition, Error *error) {
    const KafkaClient *client = &consumer->client;
    uint64_t written = source_next_stop(client->node, kafka_consumer_part(consumer, partition), 0);
    if (written == UINT64_MAX)
        return true;
    error_format(error,
                 "a sink has the rows of %s, partition %" PRId32 ", up to offset %" PRIu64
                 ", but the group %s no longer has an offset there",
                 client->topic, partition, written, consumer->group_id);
    return hint_at_new_topic(error);
}

// Commits an offset for each of the partitions that `starts` lacks, and adds it. `latest` skips
// only what is older than the runner: a partition or a topic that was made since is read whole.
static bool choose_starts(KafkaConsumer *consumer, KafkaOffsets *starts, Error *error) {
    const KafkaClient *client = &consumer->client;
    const KafkaPartitions *assigned = consumer->group.assigned;
    KafkaPartitions *unread = rd_kafka_topic_partition_list_new(0);
    bool ok = true;
    for (int i = 0; ok && i < assigned->cnt; i++) {
        int32_t partition = assigned->elems[i].partition;
        if (kafka_offsets_get(starts, partition) != KAFKA_NO_OFFSET)
            continue;
        rd_kafka_topic_partition_list_add(unread, client->topic, partition);
        ok = check_unread(consumer, partition, error);
    }
    bool skips_past = consumer->start == KAFKA_LATEST && !consumer->group.has_read;
    int64_t bound = skips_past ? RD_KAFKA_OFFSET_END : RD_KAFKA_OFFSET_BEGINNING;
    if (ok && unread->cnt > 0)
        ok = kafka_query_bounds(client, unread, bound, starts, error) &&
             (client->node->pipeline->is_trial || kafka_commit(client, starts, error));
    rd_kafka_topic_partition_list_destroy(unread);
    return ok;
}

// ---- Rebalancing

static void announce(const KafkaClient *client, const KafkaPartitions *partitions) {
    Buffer list = {0};
    for (int i = 0; i < partitions->cnt; i++)
        buffer_format(&list, "%s%d", i ? ", " : "", partitions->elems[i].partition);
    node_inform(client->node, "reading %s of %s: %.*s",
                partitions->cnt == 1 ? "partition" : "partitions", client->topic,
                TEXT_ARGS(list.size ? buffer_text(&list) : TEXT("none")));
    buffer_free(&list);
}

static void assign(KafkaConsumer *consumer, const KafkaPartitions *partitions) {
    kafka_consumer_assign(consumer, partitions);
    consumer->group.phase = GROUP_READING;
}

static void forget_assigned(KafkaConsumer *consumer) {
    if (consumer->group.assigned)
        rd_kafka_topic_partition_list_destroy(consumer->group.assigned);
    consumer->group.assigned = NULL;
}

// After a failure that may pass, the partitions stay `assigned`, and the next poll tries again.
static void start_reading(KafkaConsumer *consumer) {
    KafkaClient *client = &consumer->client;
    KafkaPartitions *assigned = consumer->group.assigned;
    Error error;
    if (!kafka_query_committed(client, assigned, &consumer->next, &error) ||
        !choose_starts(consumer, &consumer->next, &error)) {
        buffer_clear(&consumer->next.bytes);
        if (error.kind == ERROR_TRANSIENT)
            node_warn(client->node, "%s; trying again", error.message);
        else
            kafka_fail_with(client, &error);
        return;
    }
    for (int i = 0; i < assigned->cnt; i++)
        assigned->elems[i].offset =
            kafka_offsets_get(&consumer->next, assigned->elems[i].partition);
    assign(consumer, assigned);
    announce(client, assigned);
    consumer->group.has_read |= assigned->cnt > 0;
    forget_assigned(consumer);
}

// The group waits, and heartbeats go on, until an event is answered by rd_kafka_assign.
static void on_rebalance(rd_kafka_t *handle, rd_kafka_resp_err_t event, KafkaPartitions *partitions,
                         void *context) {
    KafkaConsumer *consumer = context;
    forget_assigned(consumer);
    if (consumer->group.is_leaving) {
        assign(consumer, NULL);
    } else if (event == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS) {
        consumer->group.assigned = rd_kafka_topic_partition_list_copy(partitions);
        assign(consumer, &(KafkaPartitions){0});
    } else {
        if (rd_kafka_assignment_lost(handle))
            node_warn(consumer->client.node,
                      "the group has dropped this runner, which will rejoin");
        consumer->group.phase = GROUP_REVOKED;
        node_request_checkpoint(consumer->client.node);
    }
    rd_kafka_yield(handle);
}

static void add_callbacks(rd_kafka_conf_t *settings) {
    rd_kafka_conf_set_rebalance_cb(settings, on_rebalance);
}

// ---- Joining and leaving

static bool group_open(KafkaConsumer *consumer, Error *error) {
    const Node *node = consumer->client.node;
    consumer->group.has_read = text_drop(node->saved, 1).size > 0;
    if (!kafka_consumer_connect(consumer, "earliest", add_callbacks, error))
        return false;
    if (consumer->client.partition_count == 0) {
        node_warn(node, "there is no topic %s yet; waiting for it", consumer->client.topic);
        consumer->group.has_read = true; // all that it gets will be newer than the runner
    }
    return true;
}

static bool group_join(KafkaConsumer *consumer, Error *error) {
    const KafkaClient *client = &consumer->client;
    if (client->node->pipeline->pass != PASS_LIVE)
        return true;
    KafkaPartitions *topics = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(topics, client->topic, RD_KAFKA_PARTITION_UA);
    rd_kafka_resp_err_t code = rd_kafka_subscribe(client->handle, topics);
    rd_kafka_topic_partition_list_destroy(topics);
    consumer->group.is_member = !code;
    return !code || kafka_refuse(code, "cannot join the group", error);
}

// Leaving only spares the others the wait for this runner's session to end.
static void leave(KafkaConsumer *consumer) {
    rd_kafka_t *handle = consumer->client.handle;
    consumer->group.is_leaving = true;
    if (consumer->group.phase != GROUP_READING)
        assign(consumer, NULL);
    rd_kafka_queue_t *events = rd_kafka_queue_new(handle);
    rd_kafka_error_t *failure = rd_kafka_consumer_close_queue(handle, events);
    int64_t deadline = node_clock() + (node_is_abandoned(consumer->client.node) ? 0 : LEAVING_MS);
    while (!failure && !rd_kafka_consumer_closed(handle) && node_clock() < deadline) {
        rd_kafka_message_t *unwanted = rd_kafka_consume_queue(events, LEAVING_STEP_MS);
        if (unwanted)
            rd_kafka_message_destroy(unwanted);
    }
    // Destroying the handle would wait for a broker that hangs. Unpolled, it calls back no more.
    if (!failure && !rd_kafka_consumer_closed(handle))
        consumer->client.handle = NULL;
    rd_kafka_error_destroy(failure);
    rd_kafka_queue_destroy(events);
}

static void group_close(KafkaConsumer *consumer) {
    if (consumer->group.is_member)
        leave(consumer);
    forget_assigned(consumer);
    buffer_free(&consumer->group.committed);
}

// ---- Messages

// librdkafka starts over when a partition turns out shorter than what was read of it.
static void note_rewind(KafkaConsumer *consumer, const rd_kafka_message_t *event, int64_t from) {
    KafkaClient *client = &consumer->client;
    Error error;
    error_format(&error,
                 "%s, partition %" PRId32 ", has gone back from offset %" PRId64 " to %" PRId64,
                 client->topic, event->partition, from, event->offset);
    if (source_is_counted(client->node)) {
        hint_at_new_topic(&error);
        kafka_fail_with(client, &error);
    } else {
        node_warn(client->node, "%s, as when a topic is made again", error.message);
    }
}

// The end of a partition counts as read, since offsets without a message may lie before it.
static rd_kafka_message_t *group_poll(KafkaConsumer *consumer, int timeout_ms) {
    if (consumer->group.phase == GROUP_DRAINED)
        assign(consumer, NULL);
    while (consumer->group.phase == GROUP_READING && !consumer->client.has_failed) {
        rd_kafka_message_t *event = kafka_consumer_fetch(consumer, timeout_ms);
        if (!event)
            break;
        int64_t expected = kafka_offsets_get(&consumer->next, event->partition);
        if (event->offset < expected)
            note_rewind(consumer, event, expected);
        if (!event->err)
            return event;
        kafka_consumer_advance(consumer, event->partition, event->offset);
        rd_kafka_message_destroy(event);
        timeout_ms = 0;
    }
    if (consumer->group.assigned && !consumer->client.has_failed)
        start_reading(consumer);
    return NULL;
}

// ---- Checkpoints

static void group_save(KafkaConsumer *consumer, Buffer *out) {
    bool is_drained = consumer->group.phase == GROUP_REVOKED;
    buffer_append_byte(out, is_drained ? SAVED_DRAINED : SAVED_USUAL);
    buffer_append(out, buffer_text(&consumer->next.bytes));
    if (is_drained) {
        assert(!consumer->peeked);           // a revocation ends the poll that brings it
        buffer_clear(&consumer->next.bytes); // a later commit of these could undo the next owner's
        consumer->group.phase = GROUP_DRAINING;
    }
}

// A commit that fails costs only a replay, and the next checkpoint tries again.
static bool commit(KafkaConsumer *consumer, Text saved, Error *error) {
    Buffer *committed = &consumer->group.committed;
    if (text_equal(saved, buffer_text(committed)))
        return true;
    buffer_clear(committed);
    buffer_append(committed, saved);
    if (buffer_check(committed, error) &&
        kafka_commit(&consumer->client, &(KafkaOffsets){*committed}, error))
        return true;
    buffer_clear(committed);
    if (error->kind == ERROR_TRANSIENT)
        node_warn(consumer->client.node, "%s; some rows may be read again", error->message);
    return error->kind == ERROR_TRANSIENT;
}

static bool group_acknowledge(KafkaConsumer *consumer, Text saved, Error *error) {
    if (!commit(consumer, text_drop(saved, 1), error))
        return false;
    if (saved.data[0] == SAVED_DRAINED) {
        buffer_clear(&consumer->group.committed);
        consumer->group.phase = GROUP_DRAINED;
    }
    return true;
}

const KafkaReading kafka_group_reading = {
    .open = group_open,
    .start = group_join,
    .poll = group_poll,
    .save = group_save,
    .acknowledge = group_acknowledge,
    .close = group_close,
};

#include "cli/receiver.h"

#include <inttypes.h>

#include "cli/output.h"
#include "config/text.h"

enum { COMMIT_WAIT_MS = 10000, LEAVE_WAIT_MS = 3000, POLL_MS = 20 };

/* clang-format off */
const cli_option cli_isolation_option = {"isolation-level", .value = "LEVEL", .initial = "read_committed",
    .choices = CLI_TEXTS("read_committed", "read_uncommitted"),
    .help = "The first skips aborted transactions, and reads no further than the oldest open one."};
/* clang-format on */

bool cli_reads_committed_only(const cli_args *args) {
    return cli_choice(args, &cli_isolation_option) == 0;
}

static cli_reading *reading_of(cli_receiver *receiver, int32_t partition) {
    bool is_known = partition >= 0 && partition < receiver->partition_count;
    return is_known ? &receiver->readings[partition] : NULL;
}

static void set_state(cli_receiver *receiver, cli_reading *reading, bool is_assigned,
                      bool is_done) {
    receiver->unfinished += (is_assigned && !is_done) - (reading->is_assigned && !reading->is_done);
    reading->is_assigned = is_assigned;
    reading->is_done = is_done;
}

void cli_receiver_flush(cli_receiver *receiver) {
    if (receiver->printer.pending.size > 0 && receiver->output_errno == 0)
        receiver->output_errno = cli_printer_flush(&receiver->printer);
    if (receiver->group == NULL || receiver->output_errno != 0) return;
    rd_kafka_topic_partition_list_t *offsets = rd_kafka_topic_partition_list_new(1);
    for (int32_t i = 0; i < receiver->partition_count; i++) {
        if (receiver->readings[i].printed == 0) continue;
        rd_kafka_topic_partition_list_add(offsets, receiver->topic_name, i)->offset =
            receiver->readings[i].printed;
        receiver->readings[i].printed = 0;
    }
    if (offsets->cnt > 0) rd_kafka_offsets_store(receiver->client, offsets);
    rd_kafka_topic_partition_list_destroy(offsets);
}

static void on_rebalance(rd_kafka_t *client, rd_kafka_resp_err_t change,
                         rd_kafka_topic_partition_list_t *partitions, void *context) {
    cli_receiver *receiver = context;
    bool gains = change == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
    cli_receiver_flush(receiver);
    receiver->has_assignment = gains;
    TM_EACH (each, partitions->elems, partitions->cnt) {
        cli_reading *reading = reading_of(receiver, each->partition);
        if (reading != NULL) set_state(receiver, reading, gains, false);
    }
    if (strcmp(rd_kafka_rebalance_protocol(client), "COOPERATIVE") != 0) {
        rd_kafka_assign(client, gains ? partitions : NULL);
        return;
    }
    rd_kafka_error_t *error = gains ? rd_kafka_incremental_assign(client, partitions)
                                    : rd_kafka_incremental_unassign(client, partitions);
    if (error != NULL) rd_kafka_error_destroy(error);
}

static rd_kafka_conf_t *configure(cli_receiver *receiver) {
    rd_kafka_conf_t *conf = cli_client_configure(receiver->args, receiver->admin);
    rd_kafka_conf_set_opaque(conf, receiver);
    cli_client_set(conf, "enable.partition.eof", "true");
    cli_client_set(conf, "isolation.level",
                   receiver->committed_only ? "read_committed" : "read_uncommitted");
    cli_client_set(conf, "check.crcs", "true");
    cli_client_set(conf, "fetch.wait.max.ms", "250");
    cli_client_set(conf, "fetch.error.backoff.ms", "50");
    cli_client_set(conf, "enable.auto.offset.store", "false");
    /* A full queue pauses fetching for a second, which only librdkafka 2.2 and later can shorten.
     */
    if (rd_kafka_conf_set(conf, "fetch.queue.backoff.ms", "10", NULL, 0) != RD_KAFKA_CONF_OK)
        cli_client_set(conf, "queued.min.messages", "400000");
    if (receiver->group == NULL) {
        cli_client_set(conf, "enable.auto.commit", "false");
        cli_client_set(conf, "auto.offset.reset", "error"); /* Never skip records silently. */
        return conf;
    }
    rd_kafka_conf_set_rebalance_cb(conf, on_rebalance);
    cli_client_set(conf, "group.id", receiver->group);
    cli_client_set(conf, "auto.offset.reset", receiver->starts_at_end ? "latest" : "earliest");
    cli_client_set(conf, "auto.commit.interval.ms", "1000");
    cli_client_set(conf, "session.timeout.ms", "10000");
    cli_client_set(conf, "heartbeat.interval.ms", "500");
    cli_client_set(conf, "coordinator.query.interval.ms", "1000");
    return conf;
}

static tm_rc fail_to_start(rd_kafka_resp_err_t code, tm_error *err) {
    return tm_fail(err, TM_IO, "could not start to read: %s", rd_kafka_err2str(code));
}

static tm_rc join_group(cli_receiver *receiver, tm_error *err) {
    rd_kafka_poll_set_consumer(receiver->client);
    rd_kafka_topic_partition_list_t *topics = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(topics, receiver->topic_name, RD_KAFKA_PARTITION_UA);
    rd_kafka_resp_err_t code = rd_kafka_subscribe(receiver->client, topics);
    rd_kafka_topic_partition_list_destroy(topics);
    return code == RD_KAFKA_RESP_ERR_NO_ERROR ? TM_OK : fail_to_start(code, err);
}

/* This older interface needs no group, and so never looks for a coordinator. */
static tm_rc start_alone(cli_receiver *receiver, const admin_span *spans, size_t count,
                         tm_error *err) {
    receiver->has_assignment = true;
    receiver->queue = rd_kafka_queue_new(receiver->client);
    receiver->topic = rd_kafka_topic_new(receiver->client, receiver->topic_name, NULL);
    if (receiver->topic == NULL) return fail_to_start(rd_kafka_last_error(), err);
    TM_EACH (span, spans, count) {
        if (receiver->until_end && span->offset == span->end) continue;
        if (rd_kafka_consume_start_queue(receiver->topic, span->partition, span->offset,
                                         receiver->queue) != 0)
            return fail_to_start(rd_kafka_last_error(), err);
        set_state(receiver, &receiver->readings[span->partition], true, false);
    }
    return TM_OK;
}

tm_rc cli_receiver_open(cli_receiver *receiver, const admin_span *spans, size_t count,
                        tm_error *err) {
    admin_client *admin = receiver->admin;
    receiver->partition_count = spans[count - 1].partition + 1;
    receiver->readings = TM_ARENA_NEW(admin->arena, cli_reading, receiver->partition_count);
    TM_EACH (span, spans, count) receiver->readings[span->partition].end = span->end;
    TM_TRY(cli_client_new(receiver->args, RD_KAFKA_CONSUMER, configure(receiver), &receiver->client,
                          err));
    return receiver->group != NULL ? join_group(receiver, err)
                                   : start_alone(receiver, spans, count, err);
}

static bool take_record(cli_receiver *receiver, const rd_kafka_message_t *message) {
    cli_reading *reading = reading_of(receiver, message->partition);
    if (reading == NULL) return false;
    if (receiver->until_end && message->offset + 1 >= reading->end)
        set_state(receiver, reading, reading->is_assigned, true);
    if (receiver->until_end && message->offset >= reading->end) return false;
    if (receiver->on_record != NULL) {
        receiver->on_record(receiver, message);
    } else {
        cli_printer_add(&receiver->printer, message);
    }
    reading->printed = message->offset + 1;
    return true;
}

/* librdkafka retries these by itself. */
static bool passes(rd_kafka_resp_err_t code) {
    return code == RD_KAFKA_RESP_ERR__TRANSPORT || code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN ||
           code == RD_KAFKA_RESP_ERR__TIMED_OUT || code == RD_KAFKA_RESP_ERR__RESOLVE ||
           code == RD_KAFKA_RESP_ERR__MAX_POLL_EXCEEDED ||
           code == RD_KAFKA_RESP_ERR_COORDINATOR_LOAD_IN_PROGRESS ||
           code == RD_KAFKA_RESP_ERR_COORDINATOR_NOT_AVAILABLE ||
           code == RD_KAFKA_RESP_ERR_NOT_COORDINATOR;
}

static tm_rc take_event(cli_receiver *receiver, const rd_kafka_message_t *event, tm_error *err) {
    cli_reading *reading = reading_of(receiver, event->partition);
    if (event->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        if (reading == NULL) return TM_OK;
        /* A new leader's high watermark may lag for a moment. */
        if (event->offset >= reading->end) set_state(receiver, reading, reading->is_assigned, true);
        /* A group moves past markers and aborted records too, or they would count as its lag. */
        if (!receiver->until_end || event->offset <= reading->end)
            reading->printed = tm_max(reading->printed, event->offset);
        return TM_OK;
    }
    if (passes(event->err)) return TM_OK;
    if (event->err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) {
        return tm_fail(err, TM_IO,
                       "partition %d no longer holds the next record: it was deleted, "
                       "or lost in an unclean election",
                       event->partition);
    }
    if (event->err == RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION ||
        event->err == RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC ||
        event->err == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
        return tm_fail(err, TM_NOT_FOUND, "topic \"%s\" no longer exists", receiver->topic_name);
    return tm_fail(
        err, TM_IO, "could not read topic \"%s\": %s", receiver->topic_name,
        admin_printable(receiver->admin->arena, tm_str_of(rd_kafka_message_errstr(event))));
}

tm_rc cli_receiver_step(cli_receiver *receiver, int wait_ms, cli_received *out, tm_error *err) {
    rd_kafka_message_t *message = receiver->group != NULL
                                      ? rd_kafka_consumer_poll(receiver->client, wait_ms)
                                      : rd_kafka_consume_queue(receiver->queue, wait_ms);
    *out = message == NULL ? CLI_RECEIVED_NOTHING : CLI_RECEIVED_OTHER;
    if (message == NULL) {
        if (receiver->group == NULL) rd_kafka_poll(receiver->client, 0);
        return TM_OK;
    }
    tm_rc rc = TM_OK;
    if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
        rc = take_event(receiver, message, err);
    } else if (take_record(receiver, message)) {
        *out = CLI_RECEIVED_RECORD;
    }
    rd_kafka_message_destroy(message);
    return rc;
}

static rd_kafka_resp_err_t commit(cli_receiver *receiver) {
    rd_kafka_resp_err_t code =
        rd_kafka_commit_queue(receiver->client, NULL, receiver->queue, NULL, NULL);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) return code;
    rd_kafka_event_t *event = rd_kafka_queue_poll(receiver->queue, COMMIT_WAIT_MS);
    if (event == NULL) return RD_KAFKA_RESP_ERR__TIMED_OUT;
    code = rd_kafka_event_error(event);
    rd_kafka_event_destroy(event);
    return code == RD_KAFKA_RESP_ERR__NO_OFFSET ? RD_KAFKA_RESP_ERR_NO_ERROR : code;
}

/* False if the coordinator is too slow, and then freeing the client would wait for it too. */
static bool leave_group(cli_receiver *receiver) {
    rd_kafka_error_t *error = rd_kafka_consumer_close_queue(receiver->client, receiver->queue);
    if (error != NULL) rd_kafka_error_destroy(error);
    int64_t end_ms = admin_now_ms() + LEAVE_WAIT_MS;
    while (!rd_kafka_consumer_closed(receiver->client) && admin_now_ms() < end_ms) {
        /* Records that were fetched ahead come here too, and abort a poll for callbacks alone. */
        rd_kafka_message_t *unwanted = rd_kafka_consume_queue(receiver->queue, POLL_MS);
        if (unwanted != NULL) rd_kafka_message_destroy(unwanted);
    }
    return rd_kafka_consumer_closed(receiver->client);
}

tm_rc cli_receiver_close(cli_receiver *receiver, tm_rc earlier, tm_error *err) {
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    bool can_free = receiver->client != NULL;
    if (receiver->client != NULL && receiver->group != NULL) {
        receiver->queue = rd_kafka_queue_new(receiver->client);
        if (receiver->has_assignment) code = commit(receiver);
        can_free = leave_group(receiver);
    } else if (receiver->topic != NULL) {
        for (int32_t i = 0; i < receiver->partition_count; i++) {
            if (receiver->readings[i].is_assigned) rd_kafka_consume_stop(receiver->topic, i);
        }
        rd_kafka_topic_destroy(receiver->topic);
    }
    if (can_free && receiver->queue != NULL) rd_kafka_queue_destroy(receiver->queue);
    if (can_free) rd_kafka_destroy(receiver->client);
    tm_buf_free(&receiver->printer.pending);
    if (earlier != TM_OK || code == RD_KAFKA_RESP_ERR_NO_ERROR) return earlier;
    tm_fail(err, TM_IO, "could not commit the group's offsets: %s", rd_kafka_err2str(code));
    return tm_hint(err, "The group will read the last records again.");
}

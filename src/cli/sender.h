/* Hands records to librdkafka and accounts for every one. After the first failure it sends no more,
 * so that the user can tell where to resume. */
#pragma once

#include "cli/client.h"

typedef struct {
    int64_t number; /* Its place in the input, from 1. */
    int32_t partition;
    tm_str key, value;
} cli_outgoing;

typedef struct cli_sender {
    cli_args *args;
    admin_client *admin;
    const char *topic_name;
    const char *unit;        /* "line" or "record". */
    int32_t replicas_needed; /* In sync, for a write to succeed. */
    bool reports;            /* Prints each acknowledgement. */
    rd_kafka_headers_t *headers;
    size_t framing_bytes; /* The most that a record takes in a batch beyond its key and value. */
    /* Without idempotence, librdkafka lets new batches overtake one that it will retry. So with a
     * limit here, records go in waves that fit one batch, each settled before the next. */
    size_t wave_bytes_max;
    int64_t linger_ms, timeout_ms;
    /* Both are optional. The second is called often, however long a call here waits. */
    void (*on_acknowledged)(struct cli_sender *sender, int64_t number,
                            const rd_kafka_message_t *message);
    void (*on_attended)(struct cli_sender *sender);

    rd_kafka_t *client;
    rd_kafka_topic_t *topic;
    int64_t sent, acknowledged, failed, in_doubt;
    int64_t first_failed; /* The lowest number. */
    rd_kafka_resp_err_t cause;
    int32_t cause_partition;
    int64_t progress_ms; /* When a record was last settled, or none was waiting. */
    bool has_warned, has_purged;
    size_t wave_bytes;
} cli_sender;

/* The caller sets the first group of fields. Takes `conf`. Close even after a failure. */
TM_MUST_USE tm_rc cli_sender_open(cli_sender *sender, rd_kafka_conf_t *conf, tm_error *err);
void cli_sender_close(cli_sender *sender);

/* Waits for room in the buffer. Sends nothing once there is a failure or a signal. */
TM_MUST_USE tm_rc cli_sender_send(cli_sender *sender, cli_outgoing record, tm_error *err);
/* Call it often while there is nothing to send. */
void cli_sender_idle(cli_sender *sender);
/* Takes acknowledgements, and waits at most this long for the first. */
void cli_sender_wait(cli_sender *sender, int wait_ms);
/* Waits until every record is settled. A second signal gives the rest up. */
void cli_sender_drain(cli_sender *sender);
/* Once drained: names the first record that failed, if any, and why. */
TM_MUST_USE tm_rc cli_sender_verdict(cli_sender *sender, tm_error *err);

/* Takes a topic's records from librdkafka: from set offsets, or as a member of a group. */
#pragma once

#include "admin/offsets.h"
#include "cli/client.h"
#include "cli/printer.h"

extern const cli_option cli_isolation_option;

bool cli_reads_committed_only(const cli_args *args);

typedef struct {
    int64_t end;     /* With until_end, where to stop. */
    int64_t printed; /* The offset after the last record printed and not yet stored, or zero. */
    bool is_assigned, is_done;
} cli_reading;

typedef struct cli_receiver {
    cli_args *args;
    admin_client *admin;
    const char *topic_name;
    tm_uuid topic_id;
    const char *group; /* Or NULL. */
    bool until_end, committed_only;
    bool starts_at_end; /* Where a group begins in a partition for which it has no offset. */
    cli_printer printer;
    /* Optional: takes the records in place of the printer. */
    void (*on_record)(struct cli_receiver *receiver, const rd_kafka_message_t *message);

    rd_kafka_t *client;
    rd_kafka_topic_t *topic;
    rd_kafka_queue_t *queue;
    cli_reading *readings; /* By partition. */
    int32_t partition_count;
    int32_t unfinished; /* Assigned partitions that are not done. */
    bool has_assignment;
    int output_errno; /* Once set, nothing more is printed or committed. */
} cli_receiver;

/* The caller sets the first group of fields. Close even after a failure. */
TM_MUST_USE tm_rc cli_receiver_open(cli_receiver *receiver, const admin_span *spans, size_t count,
                                    tm_error *err);
/* Commits what was printed, and leaves the group. An `earlier` failure, and its `err`, are kept. */
TM_MUST_USE tm_rc cli_receiver_close(cli_receiver *receiver, tm_rc earlier, tm_error *err);

typedef enum { CLI_RECEIVED_NOTHING, CLI_RECEIVED_RECORD, CLI_RECEIVED_OTHER } cli_received;

/* Gives the printer at most one record. */
TM_MUST_USE tm_rc cli_receiver_step(cli_receiver *receiver, int wait_ms, cli_received *out,
                                    tm_error *err);
/* A group's offsets move only here, once the records are written out. */
void cli_receiver_flush(cli_receiver *receiver);

static inline bool cli_receiver_has_caught_up(const cli_receiver *receiver) {
    return receiver->has_assignment && receiver->unfinished == 0;
}
static inline bool cli_receiver_is_done(const cli_receiver *receiver) {
    return receiver->until_end && cli_receiver_has_caught_up(receiver);
}

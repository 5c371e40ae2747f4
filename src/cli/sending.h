/* The options that say how records are sent, and their fit with a topic. */
#pragma once

#include "cli/sender.h"

enum { CLI_ACKS_ALL = -1 };

extern const cli_option cli_acks_option, cli_compression_option, cli_batch_option,
    cli_linger_option, cli_buffer_option, cli_send_partition_option, cli_send_timeout_option;

typedef struct {
    int64_t acks;
    int32_t partition; /* Or RD_KAFKA_PARTITION_UA. */

    /* From the topic. */
    int32_t partition_count;
    int64_t batch_bytes, batch_bytes_max;
    size_t record_bytes_max;
    const char *size_limit; /* What sets that. */
} cli_sending;

/* Also sets the sender's times. With `lingers` false, a batch leaves at once. */
TM_MUST_USE tm_rc cli_sending_read(cli_sending *out, cli_sender *sender, bool lingers,
                                   tm_error *err);
/* Finds at once what librdkafka would only report after its time-out, and without the cause. */
TM_MUST_USE tm_rc cli_sending_fit(cli_sending *sending, cli_sender *sender, tm_error *err);
rd_kafka_conf_t *cli_sending_configure(const cli_sending *sending, const cli_sender *sender);

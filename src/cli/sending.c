#include "cli/sending.h"

#include <inttypes.h>

#include "admin/settings.h"
#include "cli/output.h"
#include "cli/position.h"
#include "config/text.h"
#include "config/topic.h"
#include "meta/topic_name.h"

enum {
    BATCH_BYTES = 1000 * 1000,
    BYTES_MAX = 1000 * 1000 * 1000, /* librdkafka's limit. */
};

/* clang-format off */
const cli_option cli_acks_option = {"acks", 'a', "0|1|N|all", "all",
    .help = "How many replicas must hold a record before it counts as written. Only all rules out duplicates after a retry."};
const cli_option cli_send_partition_option = {"partition", 'p', "N", .min = 0, .max = INT32_MAX,
    .help = "Writes to this partition alone."};
const cli_option cli_compression_option = {"compression", 'z', "CODEC", "none",
    .choices = CLI_TEXTS("none", "gzip", "snappy", "lz4", "zstd"), .help = "Compresses batches."};
const cli_option cli_batch_option = {"batch-size", .value = "BYTES", .min = 1, .max = BYTES_MAX,
    .help = "The most in one batch. (default: 1000000, or the topic's max.message.bytes if less)"};
const cli_option cli_linger_option = {"linger-ms", .value = "MS", .initial = "5", .min = 0, .max = 900000,
    .help = "How long a batch waits to fill."};
const cli_option cli_buffer_option = {"buffer-size", .value = "BYTES", .initial = "33554432", .min = 1024, .max = BYTES_MAX,
    .help = "The most that may await acknowledgement. Further records wait for room."};
const cli_option cli_send_timeout_option = {"timeout-ms", .value = "MS", .initial = "30000", .min = 1, .max = CLI_TIMEOUT_MS_MAX,
    .help = "How long to keep trying with one record."};
/* clang-format on */

static tm_rc read_acks(cli_args *args, int64_t *acks, tm_error *err) {
    const char *text = cli_text(args, &cli_acks_option);
    *acks = CLI_ACKS_ALL;
    if (config_is_word(tm_str_of(text), "all") ||
        config_parse_integer(tm_str_of(text), CLI_ACKS_ALL, CONFIG_REPLICAS_MAX, acks))
        return TM_OK;
    return cli_reject(args, &cli_acks_option, text, "all, or a number of replicas from 0 to 16",
                      err);
}

tm_rc cli_sending_read(cli_sending *out, cli_sender *sender, bool lingers, tm_error *err) {
    cli_args *args = sender->args;
    TM_TRY(cli_check_properties(args, err));
    if (meta_topic_is_internal(tm_str_of(sender->topic_name)))
        return tm_fail(err, TM_INVALID, "%s is an internal topic, which only brokers write to",
                       sender->topic_name);
    TM_TRY(read_acks(args, &out->acks, err));
    out->partition = (int32_t)cli_number(args, &cli_send_partition_option, RD_KAFKA_PARTITION_UA);
    sender->linger_ms = lingers ? cli_number(args, &cli_linger_option, 0) : 0;
    sender->timeout_ms = cli_number(args, &cli_send_timeout_option, 0);
    if (sender->linger_ms < sender->timeout_ms) return TM_OK;
    return tm_fail(err, TM_INVALID, "--timeout-ms must be above --linger-ms");
}

static void fit_sizes(cli_sending *s, const cli_args *args, const admin_settings *settings) {
    s->batch_bytes_max =
        tm_max(admin_settings_number(settings, "max.message.bytes", BATCH_BYTES), 1);
    s->batch_bytes = tm_min(cli_number(args, &cli_batch_option, BATCH_BYTES), s->batch_bytes_max);
    if (s->batch_bytes < cli_number(args, &cli_batch_option, 0)) {
        cli_warn("--batch-size is lowered to the topic's max.message.bytes, %" PRId64,
                 s->batch_bytes);
    }
    int64_t buffer_bytes = cli_number(args, &cli_buffer_option, 0);
    bool may_shrink = cli_choice(args, &cli_compression_option) != 0;
    bool by_buffer = may_shrink || buffer_bytes < s->batch_bytes_max;
    s->record_bytes_max = (size_t)(by_buffer ? buffer_bytes : s->batch_bytes_max);
    s->size_limit = by_buffer ? "--buffer-size" : "the topic's max.message.bytes";
}

tm_rc cli_sending_fit(cli_sending *sending, cli_sender *sender, tm_error *err) {
    const wire_metadata_response_topic *topic = NULL;
    const admin_settings *settings = NULL;
    int64_t acks = sending->acks;
    TM_TRY(admin_topic(sender->admin, sender->topic_name, true, &topic, err));
    TM_TRY(cli_check_partition(topic, sending->partition, err));
    sending->partition_count = topic->partitions_count;
    int32_t replicas = topic->partitions[tm_max(sending->partition, 0)].replica_nodes_count;
    if (acks > replicas) {
        return tm_fail(err, TM_IO, "--acks is %" PRId64 ", but the topic has only %d replica%s",
                       acks, replicas, admin_plural(replicas));
    }
    TM_TRY(admin_settings_read_if_allowed(sender->admin, sender->topic_name, &settings, err));
    if (acks == CLI_ACKS_ALL || acks > 1) {
        int64_t asked =
            acks > 1 ? acks : admin_settings_number(settings, "quorum.required.acks", 0);
        asked = tm_min(asked, replicas); /* As a leader does with the default of the brokers. */
        sender->replicas_needed =
            (int32_t)tm_max(asked, admin_settings_number(settings, "min.insync.replicas", 1));
    }
    if (sender->replicas_needed > replicas) {
        return tm_fail(err, TM_IO,
                       "the topic's min.insync.replicas is %d, but it has only %d replica%s",
                       sender->replicas_needed, replicas, admin_plural(replicas));
    }
    fit_sizes(sending, sender->args, settings);
    return TM_OK;
}

rd_kafka_conf_t *cli_sending_configure(const cli_sending *sending, const cli_sender *sender) {
    cli_args *args = sender->args;
    rd_kafka_conf_t *conf = cli_client_configure(args, sender->admin);
    cli_client_set_number(conf, "acks", sending->acks);
    /* librdkafka is idempotent only with acks=all. */
    cli_client_set(conf, "enable.idempotence", sending->acks == CLI_ACKS_ALL ? "true" : "false");
    cli_client_set(conf, "retry.backoff.ms", "50");
    cli_client_set(conf, "compression.codec",
                   cli_compression_option.choices[cli_choice(args, &cli_compression_option)]);
    cli_client_set_number(conf, "batch.size", sending->batch_bytes);
    cli_client_set_number(conf, "message.max.bytes", BYTES_MAX);
    cli_client_set_number(conf, "queue.buffering.max.kbytes",
                          (cli_number(args, &cli_buffer_option, 0) + 1023) / 1024);
    return conf;
}

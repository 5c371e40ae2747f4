#include <inttypes.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/input.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "cli/sending.h"
#include "config/text.h"

enum {
    BATCH_FRAMING_BYTES_MAX =
        512, /* librdkafka counts the request's header and the topic's name. */
    RECORD_FRAMING_BYTES_MAX = 40,
    STICKY_MS = 10, /* How long records with no key stay with one partition. */
    HEADER_FRAMING_BYTES_MAX = 10,
    BUSY_WAIT_MS = 2,
    IDLE_WAIT_MS = 200,
};

enum { JAVA, CRC32, FNV1A, RANDOM, ROUND_ROBIN };
static const char *const librdkafka_partitioners[] = {[JAVA] = "murmur2_random",
                                                      [CRC32] = "consistent_random",
                                                      [FNV1A] = "fnv1a_random",
                                                      [RANDOM] = "random",
                                                      [ROUND_ROBIN] = "random"};

/* clang-format off */
static const cli_option sync_option = {"sync",
    .help = "Waits for each record's acknowledgement before sending the next."};
static const cli_option key_option = {"key", 'k', "KEY", .help = "The key of every record."};
static const cli_option key_separator_option = {"key-separator", 'K', "TEXT",
    .help = "What comes before the first TEXT in each line is its key, and blank lines are skipped. \\t is a tab."};
static const cli_option header_option = {"header", 'H', "NAME=VALUE", .repeats = true,
    .help = "A header of every record."};
static const cli_option null_option = {"null", .value = "TEXT",
    .help = "A key or value that is exactly TEXT is written as null."};
static const cli_option delimiter_option = {"delimiter", 'd', "TEXT",
    .help = "Ends each record, and every other byte is kept. Takes \\n, \\0 and \\xNN."};
static const cli_option whole_option = {"whole", .help = "Writes the whole input as one record."};
static const cli_option partitioner_option = {"partitioner", .value = "NAME", .initial = "java",
    .choices = CLI_TEXTS("java", "crc32", "fnv1a", "random", "round-robin"),
    .help = "How a record finds its partition. The first three hash its key, as the Java client, librdkafka and sarama do."};
static const cli_option report_option = {"report",
    .help = "Prints the line number, partition and offset of each record once it is acknowledged."};
/* clang-format on */

typedef struct {
    cli_input input;
    cli_sender sender;
    cli_sending sending;
    tm_str key, key_separator, null;
    int32_t rotation;   /* With round-robin, the number of partitions. */
    size_t alone_bytes; /* A record of this size might be refused, so the next waits for it. */
} producer;

static tm_rc read_headers(cli_args *args, cli_sender *sender, tm_error *err) {
    cli_texts pairs = cli_all(args, &header_option);
    if (pairs.count > 0) sender->headers = rd_kafka_headers_new(pairs.count);
    TM_EACH (pair, pairs.items, pairs.count) {
        tm_str name;
        tm_str value;
        if (!config_split(tm_str_of(*pair), '=', &name, &value))
            return cli_reject(args, &header_option, *pair, "NAME=VALUE", err);
        rd_kafka_header_add(sender->headers, name.data, (ssize_t)name.size, value.data,
                            (ssize_t)value.size);
    }
    return TM_OK;
}

static tm_rc read_separator(cli_args *args, const cli_option *option, tm_str *out, tm_error *err) {
    TM_TRY(cli_separator(args, option, out, err));
    if (out->data == NULL || out->size > 0) return TM_OK;
    return cli_reject(args, option, "", "at least one byte", err);
}

static tm_rc read_options(cli_args *args, producer *p, tm_error *err) {
    TM_TRY(cli_at_most_one(args, CLI_OPTIONS(&key_option, &key_separator_option), err));
    TM_TRY(cli_at_most_one(args, CLI_OPTIONS(&delimiter_option, &whole_option), err));
    TM_TRY(
        cli_at_most_one(args, CLI_OPTIONS(&cli_send_partition_option, &partitioner_option), err));
    TM_TRY(cli_at_most_one(args, CLI_OPTIONS(&sync_option, &cli_linger_option), err));
    TM_TRY(read_headers(args, &p->sender, err));
    TM_TRY(read_separator(args, &key_separator_option, &p->key_separator, err));
    TM_TRY(read_separator(args, &delimiter_option, &p->input.delimiter, err));
    if (cli_has(args, &whole_option)) p->input.delimiter = tm_str_of("");
    p->key = tm_str_of(cli_text(args, &key_option));
    p->null = tm_str_of(cli_text(args, &null_option));
    p->sender.unit = p->input.delimiter.data == NULL ? "line" : "record";
    p->sender.reports = cli_has(args, &report_option);
    return cli_sending_read(&p->sending, &p->sender, !cli_has(args, &sync_option), err);
}

static void set_size_limits(cli_args *args, producer *p) {
    p->sender.framing_bytes = RECORD_FRAMING_BYTES_MAX;
    cli_texts headers = cli_all(args, &header_option);
    TM_EACH (header, headers.items, headers.count)
        p->sender.framing_bytes += strlen(*header) + HEADER_FRAMING_BYTES_MAX;
    int64_t extra = BATCH_FRAMING_BYTES_MAX + (int64_t)(p->sender.framing_bytes + p->key.size);
    p->alone_bytes =
        cli_has(args, &sync_option) ? 0 : (size_t)tm_max(p->sending.batch_bytes_max - extra, 0);
    p->input.record_bytes_max = p->sending.record_bytes_max;
    if (p->sending.acks > 0) {
        p->sender.wave_bytes_max =
            (size_t)tm_max(p->sending.batch_bytes - BATCH_FRAMING_BYTES_MAX, 1);
    }
}

static tm_rc connect_to_topic(cli_args *args, producer *p, tm_error *err) {
    size_t partitioner = cli_choice(args, &partitioner_option);
    TM_TRY(cli_sending_fit(&p->sending, &p->sender, err));
    if (partitioner == ROUND_ROBIN) p->rotation = p->sending.partition_count;
    set_size_limits(args, p);
    rd_kafka_conf_t *conf = cli_sending_configure(&p->sending, &p->sender);
    cli_client_set(conf, "partitioner", librdkafka_partitioners[partitioner]);
    cli_client_set_number(conf, "sticky.partitioning.linger.ms",
                          partitioner == RANDOM ? 0 : STICKY_MS);
    return cli_sender_open(&p->sender, conf, err);
}

static tm_str unless_null(const producer *p, tm_str text) {
    return p->null.data != NULL && tm_str_equal(text, p->null) ? (tm_str){0} : text;
}

static tm_rc send_record(producer *p, tm_str text, tm_error *err) {
    cli_outgoing record = {p->input.number, p->sending.partition, p->key, text};
    tm_str separator = p->key_separator;
    if (separator.size > 0) {
        const char *at = memmem(text.data, text.size, separator.data, separator.size);
        if (at == NULL && config_trim(text).size == 0) return TM_OK; /* No key and no value. */
        if (at == NULL) {
            return tm_fail(err, TM_IO, "%s %" PRId64 " of %s has no %s to end its key",
                           p->sender.unit, record.number, p->input.name,
                           config_quote(p->sender.admin->arena, separator));
        }
        record.key = (tm_str){text.data, (size_t)(at - text.data)};
        record.value = (tm_str){at + separator.size, text.size - record.key.size - separator.size};
    }
    record.key = unless_null(p, record.key);
    record.value = unless_null(p, record.value);
    if (p->rotation > 0) record.partition = (int32_t)((record.number - 1) % p->rotation);
    TM_TRY(cli_sender_send(&p->sender, record, err));
    if (text.size >= p->alone_bytes) cli_sender_drain(&p->sender);
    return TM_OK;
}

static tm_rc send_input(producer *p, tm_error *err) {
    cli_sender *sender = &p->sender;
    while (sender->failed == 0 && cli_interrupts() == 0) {
        tm_str text;
        switch (cli_input_next(&p->input, &text)) {
        case CLI_INPUT_RECORD: TM_TRY(send_record(p, text, err)); break;
        case CLI_INPUT_EMPTY:
            cli_sender_idle(sender);
            TM_TRY(cli_input_fill(
                &p->input, sender->sent > sender->acknowledged ? BUSY_WAIT_MS : IDLE_WAIT_MS, err));
            break;
        case CLI_INPUT_END: return TM_OK;
        case CLI_INPUT_TOO_LONG:
            return tm_fail(err, TM_LIMIT, "%s %" PRId64 " of %s is longer than %s, %zu",
                           sender->unit, p->input.number, p->input.name, p->sending.size_limit,
                           p->input.record_bytes_max);
        case CLI_INPUT_BROKEN:
            tm_fail(err, TM_IO,
                    "line %" PRId64 " of %s is not valid UTF-16, which its start says it is",
                    p->input.number, p->input.name);
            return tm_hint(err, "For binary data, use --whole or --delimiter.");
        }
    }
    return TM_OK;
}

static tm_rc write_all(producer *p, tm_error *err) {
    cli_sender *sender = &p->sender;
    cli_interrupts_catch();
    if (isatty(p->input.fd)) fputs("Each line is a record. Ctrl-D ends.\n", stderr);
    tm_rc rc = send_input(p, err);
    bool was_interrupted = cli_interrupts() > 0;
    cli_sender_drain(sender);
    if (was_interrupted || (cli_interrupts() > 0 && sender->failed > 0))
        sender->args->exit_status = cli_interrupt_status();
    TM_TRY(cli_sender_verdict(sender, err));
    const char *verb = p->sending.acks == 0 ? "Sent" : "Wrote";
    if (rc != TM_OK && sender->sent > 0) {
        tm_hint(err, "%s the %" PRId64 " %s%s before it, and no more.", verb, sender->sent,
                sender->unit, admin_plural(sender->sent));
    } else if (rc == TM_OK && (was_interrupted || isatty(STDERR_FILENO))) {
        fprintf(stderr, "%s%s %" PRId64 " record%s to %s.\n",
                was_interrupted ? "Interrupted. " : "", verb, sender->sent,
                admin_plural(sender->sent), sender->topic_name);
    }
    return rc;
}

static tm_rc produce(cli_args *args, admin_client *admin, tm_error *err) {
    const char *path = args->operands.count > 1 ? args->operands.items[1] : NULL;
    producer p = {.sender = {.args = args, .admin = admin, .topic_name = args->operands.items[0]}};
    tm_rc rc = read_options(args, &p, err);
    if (rc == TM_OK) rc = cli_input_open(&p.input, path, admin->arena, err);
    if (rc == TM_OK) rc = connect_to_topic(args, &p, err);
    if (rc == TM_OK) rc = write_all(&p, err);
    cli_sender_close(&p.sender);
    cli_input_close(&p.input);
    return rc;
}

const cli_command cli_produce = {
    .name = "produce",
    .operands = "TOPIC [FILE]",
    .operand_min = 1,
    .operand_max = 2,
    .summary = "Writes each line of a file or of standard input as a record.",
    .details = "It succeeds only if every record was acknowledged, and stops at the first that is "
               "not. Line ends and a byte order mark are dropped, and UTF-16 becomes UTF-8; "
               "--delimiter '\\n' keeps every byte.",
    .examples = CLI_TEXTS("echo hello | tidemark produce greetings",
                          "tidemark produce logs app.log --acks 2 --compression zstd",
                          "tidemark produce users users.tsv --key-separator '\\t'"),
    .options = CLI_OPTIONS(&cli_acks_option, &sync_option, &key_option, &key_separator_option,
                           &header_option, &null_option, &delimiter_option, &whole_option,
                           &cli_send_partition_option, &partitioner_option, &cli_compression_option,
                           &cli_batch_option, &cli_linger_option, &cli_buffer_option,
                           &report_option, CLI_CLUSTER_OPTIONS, &cli_send_timeout_option,
                           &cli_request_timeout_option, &cli_property_option),
    .run_connected = produce,
};

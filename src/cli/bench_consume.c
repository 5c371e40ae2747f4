#include <inttypes.h>

#include "admin/survey.h"
#include "cli/bench_meter.h"
#include "cli/bench_stamp.h"
#include "cli/commands.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "cli/position.h"
#include "cli/receiver.h"

enum { WAIT_MS = 50 };

/* clang-format off */
static const cli_option from_option = {"from", 'f', "PLACE", "beginning",
    .help = "Where to start in each partition, as for `tidemark consume`. With end, it follows new records and times them."};
static const cli_option partition_option = {"partition", 'p', "N", .min = 0, .max = INT32_MAX, .repeats = true,
    .help = "Reads only this partition."};
static const cli_option timeout_option = {"timeout-ms", .value = "MS", .initial = "30000", .min = 1, .max = CLI_TIMEOUT_MS_MAX,
    .help = "Fails after this long without a record."};
/* clang-format on */

typedef struct {
    cli_receiver receiver;
    cli_meter *meter;
    int64_t timed_from_us; /* A record that was due earlier also waited for us to connect. */
} reader;

/* Negative if the record does not say. */
static int64_t due_wall_us(const rd_kafka_message_t *message) {
    int64_t due_us = -1;
    if (cli_stamp_read((tm_str){message->payload, message->len}, &due_us)) return due_us;
    int64_t ms = rd_kafka_message_timestamp(message, NULL);
    return ms < 0 ? -1 : tm_min(ms, INT64_MAX / 1000) * 1000;
}

static void begin_following(reader *r) {
    cli_meter_start(r->meter);
    r->timed_from_us = admin_wall_us();
}

static void on_record(cli_receiver *receiver, const rd_kafka_message_t *message) {
    reader *r = TM_CONTAINER_OF(receiver, reader, receiver);
    if (!r->meter->is_running) begin_following(r);
    int64_t due_us = receiver->until_end ? -1 : due_wall_us(message);
    bool is_timed = due_us >= r->timed_from_us;
    cli_meter_add(r->meter, message->key_len + message->len,
                  is_timed ? tm_max(admin_wall_us() - due_us, 0) : CLI_UNTIMED);
}

static tm_rc start(reader *r, admin_position from, tm_error *err) {
    cli_receiver *receiver = &r->receiver;
    const wire_metadata_response_topic *topic = NULL;
    admin_span *spans = NULL;
    size_t count = 0;
    TM_TRY(admin_topic(receiver->admin, receiver->topic_name, false, &topic, err));
    TM_TRY(cli_choose_spans(receiver->args, &partition_option, topic, &spans, &count, err));
    TM_TRY(admin_locate(receiver->admin, from, spans, count, err));
    cli_interrupts_catch();
    if (receiver->until_end) cli_meter_start(r->meter);
    return cli_receiver_open(receiver, spans, count, err);
}

static tm_rc time_out(const reader *r, tm_error *err) {
    const char *trouble = admin_find_trouble(r->receiver.admin, r->receiver.topic_name, -1, 0);
    int64_t taken = r->meter->whole.records;
    return tm_fail(err, TM_IO, "timed out after %" PRId64 " record%s: %s", taken,
                   admin_plural(taken), trouble != NULL ? trouble : "no more came");
}

static tm_rc read_all(reader *r, tm_error *err) {
    cli_meter *meter = r->meter;
    int64_t patience_us = cli_number(meter->args, &timeout_option, 0) * 1000;
    int64_t heard_us = admin_now_us();
    while (meter->whole.records < meter->records_max && !cli_receiver_is_done(&r->receiver) &&
           cli_interrupts() == 0) {
        cli_received got = CLI_RECEIVED_NOTHING;
        TM_TRY(cli_receiver_step(&r->receiver, WAIT_MS, &got, err));
        if (!meter->is_running && cli_receiver_has_caught_up(&r->receiver)) begin_following(r);
        int64_t now_us = admin_now_us();
        if (got == CLI_RECEIVED_RECORD) heard_us = now_us;
        if (meter->is_running && now_us - meter->whole.start_us >= meter->duration_us) break;
        if (now_us - heard_us >= patience_us) return time_out(r, err);
        cli_meter_tick(meter);
    }
    return TM_OK;
}

static tm_rc consume(cli_args *args, admin_client *admin, tm_error *err) {
    admin_position from;
    TM_TRY(cli_position_parse(args, &from_option, &from, err));
    TM_TRY(cli_check_properties(args, err));
    from.committed_only = cli_reads_committed_only(args);
    bool follows = from.kind == ADMIN_AT_END;
    reader r = {.receiver = {.args = args,
                             .admin = admin,
                             .topic_name = args->operands.items[0],
                             .until_end = !follows,
                             .committed_only = from.committed_only,
                             .on_record = on_record},
                .meter = cli_meter_new(args, follows)};
    tm_rc rc = start(&r, from, err);
    if (rc == TM_OK) {
        rc = read_all(&r, err);
        if (cli_interrupts() > 0) args->exit_status = cli_interrupt_status();
        if (r.meter->is_running) cli_meter_report(r.meter, json_object());
    }
    return cli_receiver_close(&r.receiver, rc, err);
}

const cli_command cli_bench_consume = {
    .name = "consume",
    .operands = "TOPIC",
    .operand_min = 1,
    .operand_max = 1,
    .summary = "Reads records, and reports throughput or end-to-end latency.",
    .details = "It reads up to the end of what is there now. With --from end it follows the topic "
               "instead, for 10 seconds unless it is given a bound, and times each record from "
               "when it was due at its producer, whose clock must agree with this machine's.",
    .examples = CLI_TEXTS("tidemark bench consume scratch",
                          "tidemark bench consume scratch --from end --seconds 30 --json"),
    .options =
        CLI_OPTIONS(&cli_records_option, &cli_seconds_option, &from_option, &partition_option,
                    &cli_isolation_option, &cli_json_option, CLI_CLUSTER_OPTIONS, &timeout_option,
                    &cli_request_timeout_option, &cli_property_option),
    .run_connected = consume,
};

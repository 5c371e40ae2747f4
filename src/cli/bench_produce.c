#include <inttypes.h>
#include <unistd.h>

#include "cli/bench_meter.h"
#include "cli/bench_stamp.h"
#include "cli/commands.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "cli/sending.h"

enum {
    SECOND_US = 1000 * 1000,
    /* Values are slices of this many letters: too many for a codec to find one twice. */
    LETTERS = 8 << 20,
    LOOK_US = 100, /* How long an acknowledgement may go unnoticed while records are sent. */
    WAIT_MS_MAX = 50,
    OVERTIME_US = SECOND_US, /* For records that were due within --seconds. */
};

/* clang-format off */
static const cli_option rate_option = {"rate", 'r', "N", .min = 1, .max = 100000000,
    .help = "Records a second, evenly spaced. (default: as many as the cluster takes)"};
static const cli_option size_option = {"record-size", 's', "BYTES", "1000", .min = 0, .max = 100000000,
    .help = "The size of each value."};
/* clang-format on */

typedef struct {
    cli_sender sender;
    cli_sending sending;
    cli_meter *meter;
    int64_t rate; /* Or zero. */
    size_t size;
    char *letters;
    size_t next_letter;
    int64_t warm_up_records;
    int64_t wall_offset_us; /* From the monotonic clock to the calendar's. */
} writer;

/* Of the record with this index, with a rate. */
static int64_t due_us(const writer *w, int64_t index) {
    return w->meter->whole.start_us + index / w->rate * SECOND_US +
           index % w->rate * SECOND_US / w->rate;
}

static void on_acknowledged(cli_sender *sender, int64_t number, const rd_kafka_message_t *message) {
    writer *w = TM_CONTAINER_OF(sender, writer, sender);
    int64_t index = number - 1 - w->warm_up_records;
    if (index < 0) return;
    int64_t latency_us =
        w->rate > 0 ? admin_now_us() - due_us(w, index) : rd_kafka_message_latency(message);
    cli_meter_add(w->meter, w->size, tm_max(latency_us, 0));
}

static void on_attended(cli_sender *sender) {
    cli_meter_tick(TM_CONTAINER_OF(sender, writer, sender)->meter);
}

static char *random_letters(size_t count, tm_arena *arena) {
    char *letters = tm_arena_alloc(arena, count, 1);
    uint64_t state = 1;
    TM_EACH (letter, letters, count) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        *letter = (char)('a' + (state >> 33) % 26);
    }
    return letters;
}

static tm_rc send_one(writer *w, int32_t partition, int64_t at_us, tm_error *err) {
    char *value = w->letters + w->next_letter;
    char covered[CLI_STAMP_BYTES];
    w->next_letter = (w->next_letter + w->size) % LETTERS;
    memcpy(covered, value, sizeof covered);
    if (w->size >= CLI_STAMP_BYTES) cli_stamp_write(value, at_us + w->wall_offset_us);
    cli_outgoing record = {w->sender.sent + 1, partition, .value = {value, w->size}};
    tm_rc rc = cli_sender_send(&w->sender, record, err);
    memcpy(value, covered, sizeof covered);
    return rc;
}

/* A client's first write waits for connections and a producer id, which no later one does. */
static tm_rc warm_up(writer *w, tm_error *err) {
    int32_t only = w->sending.partition;
    w->warm_up_records = only >= 0 ? 1 : w->sending.partition_count;
    for (int32_t i = 0; i < w->warm_up_records; i++)
        TM_TRY(send_one(w, only >= 0 ? only : i, admin_now_us(), err));
    cli_sender_drain(&w->sender);
    return cli_sender_verdict(&w->sender, err);
}

/* librdkafka waits in whole milliseconds, so the last one is slept in short steps. */
static void await(writer *w, int64_t left_us) {
    if (left_us < 1000) usleep((useconds_t)tm_min(left_us, LOOK_US));
    cli_sender_wait(&w->sender, (int)tm_min(left_us / 1000, WAIT_MS_MAX));
}

static int64_t records_wanted(const writer *w) {
    const cli_meter *meter = w->meter;
    if (w->rate == 0 || meter->duration_us == INT64_MAX) return meter->records_max;
    return tm_min(meter->records_max, meter->duration_us / SECOND_US * w->rate);
}

/* Counts in *late the records that were due in time, but could not be sent in time. */
static tm_rc send_all(writer *w, int64_t *late, tm_error *err) {
    int64_t wanted = records_wanted(w);
    int64_t overtime_us = w->rate > 0 ? OVERTIME_US : 0;
    int64_t looked_us = 0;
    for (int64_t index = 0; index < wanted && w->sender.failed == 0 && cli_interrupts() == 0;) {
        int64_t now_us = admin_now_us();
        if (now_us - w->meter->whole.start_us - overtime_us >= w->meter->duration_us) {
            if (w->rate > 0) *late = wanted - index;
            break;
        }
        int64_t at_us = w->rate > 0 ? due_us(w, index) : now_us;
        if (at_us > now_us) {
            await(w, at_us - now_us);
            continue;
        }
        TM_TRY(send_one(w, w->sending.partition, at_us, err));
        index++;
        if (now_us - looked_us < LOOK_US) continue;
        cli_sender_wait(&w->sender, 0);
        looked_us = admin_now_us();
    }
    return TM_OK;
}

static tm_rc measure(writer *w, tm_error *err) {
    int64_t late = 0;
    cli_meter_start(w->meter);
    tm_rc rc = send_all(w, &late, err);
    cli_sender_drain(&w->sender);
    cli_meter_report(w->meter,
                     json_pack("{sI sI sI}", "warm_up_records", (json_int_t)w->warm_up_records,
                               "failed", (json_int_t)w->sender.failed, "unsent", (json_int_t)late));
    if (late > 0) {
        cli_warn("--rate was not kept: %" PRId64 " more record%s fell due, and the latency leaves "
                 "out what was not sent",
                 late, admin_plural(late));
    }
    TM_TRY(cli_sender_verdict(&w->sender, err));
    return rc;
}

static tm_rc prepare(writer *w, tm_error *err) {
    cli_sender *sender = &w->sender;
    TM_TRY(cli_sending_read(&w->sending, sender, true, err));
    TM_TRY(cli_sending_fit(&w->sending, sender, err));
    if (w->size > w->sending.record_bytes_max) {
        return tm_fail(err, TM_LIMIT, "--record-size is above %s, %zu", w->sending.size_limit,
                       w->sending.record_bytes_max);
    }
    w->letters = random_letters(LETTERS + w->size + CLI_STAMP_BYTES, &sender->args->arena);
    w->wall_offset_us = admin_wall_us() - admin_now_us();
    TM_TRY(cli_sender_open(sender, cli_sending_configure(&w->sending, sender), err));
    cli_interrupts_catch();
    tm_rc rc = warm_up(w, err);
    if (cli_interrupts() > 0) sender->args->exit_status = cli_interrupt_status();
    return rc;
}

static tm_rc produce(cli_args *args, admin_client *admin, tm_error *err) {
    writer w = {.sender = {.args = args,
                           .admin = admin,
                           .topic_name = args->operands.items[0],
                           .unit = "record",
                           .on_acknowledged = on_acknowledged,
                           .on_attended = on_attended},
                .meter = cli_meter_new(args, true),
                .rate = cli_number(args, &rate_option, 0),
                .size = (size_t)cli_number(args, &size_option, 0)};
    tm_rc rc = prepare(&w, err);
    if (rc == TM_OK) rc = measure(&w, err);
    cli_sender_close(&w.sender);
    return rc;
}

const cli_command cli_bench_produce = {
    .name = "produce",
    .operands = "TOPIC",
    .operand_min = 1,
    .operand_max = 1,
    .summary = "Writes made-up records, and reports throughput and latency.",
    .details = "It runs for 10 seconds unless it is given a bound, and the records stay in the "
               "topic. With --rate, latency runs from when a record was due, so a stall counts "
               "for every record that it delays. Without, latency is mostly the wait in a full "
               "buffer.",
    .examples = CLI_TEXTS("tidemark bench produce scratch",
                          "tidemark bench produce scratch --rate 5000 --linger-ms 0 --seconds 30",
                          "tidemark bench produce scratch --records 1000000 --acks 1 --json"),
    .options = CLI_OPTIONS(&cli_records_option, &cli_seconds_option, &rate_option, &size_option,
                           &cli_acks_option, &cli_send_partition_option, &cli_compression_option,
                           &cli_batch_option, &cli_linger_option, &cli_buffer_option,
                           &cli_json_option, CLI_CLUSTER_OPTIONS, &cli_send_timeout_option,
                           &cli_request_timeout_option, &cli_property_option),
    .run_connected = produce,
};

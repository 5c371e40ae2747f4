#include "cli/bench_meter.h"

#include <inttypes.h>
#include <math.h>
#include <unistd.h>

#include "cli/interrupt.h"
#include "cli/output.h"
#include "cli/terminal.h"

enum { SECOND_US = 1000 * 1000, SECONDS_MAX = 30 * 24 * 60 * 60 };

/* clang-format off */
const cli_option cli_records_option = {"records", 'n', "N", .min = 1, .max = INT64_MAX - 1,
    .help = "Stops after this many records."};
const cli_option cli_seconds_option = {"seconds", 't', "N", .min = 1, .max = SECONDS_MAX,
    .help = "Stops after this long."};
/* clang-format on */

static const struct {
    const char *key, *name;
    int thousandths;
} percentiles[] = {{"p50", "p50", 500},
                   {"p90", "p90", 900},
                   {"p99", "p99", 990},
                   {"p999", "p99.9", 999},
                   {"max", "max", 1000}};

cli_meter *cli_meter_new(cli_args *args, bool is_endless) {
    cli_meter *meter = TM_ARENA_NEW(&args->arena, cli_meter, 1);
    meter->args = args;
    meter->records_max = cli_number(args, &cli_records_option, INT64_MAX);
    bool needs_bound = is_endless && !cli_has(args, &cli_records_option);
    int64_t seconds = cli_number(args, &cli_seconds_option, needs_bound ? CLI_BENCH_SECONDS : 0);
    meter->duration_us = seconds > 0 ? seconds * SECOND_US : INT64_MAX;
    return meter;
}

void cli_meter_start(cli_meter *meter) {
    meter->is_running = true;
    meter->whole.start_us = meter->recent.start_us = admin_now_us();
}

static void add(cli_tally *tally, size_t bytes, int64_t latency_us) {
    tally->records++;
    tally->bytes += (int64_t)bytes;
    if (latency_us != CLI_UNTIMED) tm_histogram_add(&tally->latency_us, latency_us);
}

void cli_meter_add(cli_meter *meter, size_t bytes, int64_t latency_us) {
    add(&meter->whole, bytes, latency_us);
    add(&meter->recent, bytes, latency_us);
}

static double seconds_of(const cli_tally *tally, int64_t now_us) {
    return (double)tm_max(now_us - tally->start_us, 1) / SECOND_US;
}

static double percentile_ms(const cli_tally *tally, int thousandths) {
    return (double)tm_histogram_percentile(&tally->latency_us, thousandths) / 1000;
}

static const char *rates_text(const cli_tally *tally, double seconds, tm_arena *arena) {
    return tm_arena_format(arena, "%.0f records/s, %s/s", (double)tally->records / seconds,
                           admin_bytes_text(arena, (int64_t)((double)tally->bytes / seconds)))
        .data;
}

void cli_meter_tick(cli_meter *meter) {
    cli_tally *recent = &meter->recent;
    int64_t now_us = admin_now_us();
    if (!meter->is_running || now_us - recent->start_us < SECOND_US) return;
    tm_arena scratch = {0};
    tm_buf line = {0};
    tm_buf_format(&line, "%3.0f s  %" PRId64 " records  %s", seconds_of(&meter->whole, now_us),
                  meter->whole.records, rates_text(recent, seconds_of(recent, now_us), &scratch));
    if (recent->latency_us.count > 0) {
        tm_buf_format(&line, "  p50 %.2f  p99 %.2f ms", percentile_ms(recent, 500),
                      percentile_ms(recent, 990));
    }
    cli_show_progress((const char *)line.data, false);
    tm_buf_free(&line);
    tm_arena_free(&scratch);
    memset(recent, 0, sizeof *recent);
    recent->start_us = now_us;
    meter->has_shown = true;
}

static json_t *latency_json(const cli_tally *tally) {
    const tm_histogram *latency = &tally->latency_us;
    if (latency->count == 0) return json_null();
    json_t *out = json_pack("{sI sI}", "count", (json_int_t)latency->count, "mean",
                            (json_int_t)(latency->sum / (double)latency->count));
    TM_EACH (each, percentiles, TM_COUNT(percentiles)) {
        json_object_set_new(out, each->key,
                            json_integer(tm_histogram_percentile(latency, each->thousandths)));
    }
    return out;
}

static void print_text(const cli_tally *whole, double seconds, tm_arena *arena) {
    printf("%" PRId64 " record%s, %s, in %.2f s: %s\n", whole->records,
           admin_plural(whole->records), admin_bytes_text(arena, whole->bytes), seconds,
           rates_text(whole, seconds, arena));
    if (whole->latency_us.count == 0) return;
    fputs("Latency in ms:", stdout);
    TM_EACH (each, percentiles, TM_COUNT(percentiles))
        printf("  %s %.2f", each->name, percentile_ms(whole, each->thousandths));
    putchar('\n');
}

void cli_meter_report(cli_meter *meter, json_t *more) {
    const cli_tally *whole = &meter->whole;
    int64_t now_us = admin_now_us();
    double seconds = seconds_of(whole, now_us);
    meter->is_running = false;
    if (meter->has_shown && isatty(STDERR_FILENO)) cli_show_progress("", false);
    if (cli_interrupts() > 0) meter->args->exit_status = cli_interrupt_status();
    if (!cli_has(meter->args, &cli_json_option)) {
        print_text(whole, seconds, &meter->args->arena);
        json_decref(more);
        return;
    }
    /* clang-format off */
    json_t *report = json_pack("{sI sI sI sI sI so sb}",
        "records", (json_int_t)whole->records,
        "bytes", (json_int_t)whole->bytes,
        "elapsed_us", (json_int_t)(now_us - whole->start_us),
        "records_per_second", llround((double)whole->records / seconds),
        "bytes_per_second", llround((double)whole->bytes / seconds),
        "latency_us", latency_json(whole),
        "interrupted", cli_interrupts() > 0);
    /* clang-format on */
    json_object_update_new(report, more);
    cli_print_json(report);
    json_decref(report);
}

/* What `bench produce` and `bench consume` share: their bounds, their counts, the line of progress
 * and the report. */
#pragma once

#include <jansson.h>

#include "base/histogram.h"
#include "cli/command.h"

enum { CLI_BENCH_SECONDS = 10, CLI_UNTIMED = -1 };

extern const cli_option cli_records_option, cli_seconds_option;

typedef struct {
    int64_t start_us, records, bytes;
    tm_histogram latency_us;
} cli_tally;

typedef struct {
    cli_args *args;
    int64_t records_max, duration_us; /* INT64_MAX for no bound. */
    cli_tally whole, recent;          /* The second since the last line of progress. */
    bool is_running, has_shown;
} cli_meter;

/* In the command's arena. A run that is endless otherwise gets CLI_BENCH_SECONDS. */
cli_meter *cli_meter_new(cli_args *args, bool is_endless);
void cli_meter_start(cli_meter *meter);
void cli_meter_add(cli_meter *meter, size_t bytes, int64_t latency_us); /* Or CLI_UNTIMED. */
void cli_meter_tick(cli_meter *meter);                                  /* Call it often. */
/* Stops it and prints the report, with the fields of `more`, which it takes. */
void cli_meter_report(cli_meter *meter, json_t *more);

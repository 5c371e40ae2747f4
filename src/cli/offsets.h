/* Places in a partition as people name them, and the offsets that they stand for. */
#pragma once

#include "cli/admin.h"

typedef struct {
    enum { CLI_AT_BEGINNING, CLI_AT_END, CLI_AT_OFFSET, CLI_BEFORE_END, CLI_AT_TIME } kind;
    int64_t value; /* An offset, a number of records, or ms since 1970. */
} cli_position;

/* beginning, end, an offset, -N, a time with its zone, or an age such as 15m. */
TM_MUST_USE tm_rc cli_position_parse(cli_args *args, const cli_option *option, cli_position *out,
                                     tm_error *err);

typedef struct {
    int32_t partition;
    int64_t start, end; /* What can be read. Both are -1 if the leader could not be asked. */
    int64_t offset;     /* Of the position. */
} cli_span;

/* Fills the spans, whose partitions the caller sets. It keeps trying until the admin's deadline; on
 * failure, those that could be filled are. An offset outside a span is left for the caller. */
TM_MUST_USE tm_rc cli_locate(cli_admin *admin, const char *topic, cli_position position,
                             cli_span *spans, size_t count, tm_error *err);
TM_MUST_USE tm_rc cli_span_check(const cli_span *span, tm_error *err);

/* A span for each --partition given, or else for each of the topic's. */
TM_MUST_USE tm_rc cli_choose_spans(cli_args *args, const cli_option *partitions,
                                   const wire_metadata_response_topic *topic, cli_span **out,
                                   size_t *count, tm_error *err);

/* Options that choose partitions, and places in them. */
#pragma once

#include "admin/offsets.h"
#include "cli/command.h"

/* beginning, end, an offset, -N, a time with its zone, or an age such as 15m. */
TM_MUST_USE tm_rc cli_position_parse(cli_args *args, const cli_option *option, admin_position *out,
                                     tm_error *err);
/* Refuses a partition that the topic lacks. */
TM_MUST_USE tm_rc cli_check_partition(const wire_metadata_response_topic *topic, int64_t partition,
                                      tm_error *err);
/* A span for each of the partitions that the option names, or else for each of the topic's. */
TM_MUST_USE tm_rc cli_choose_spans(cli_args *args, const cli_option *partitions,
                                   const wire_metadata_response_topic *topic, admin_span **out,
                                   size_t *count, tm_error *err);

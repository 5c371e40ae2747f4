/* What real clients do, written once: the seeds of the targets that run a cluster. */
#pragma once

#include "fuzz/cluster/cluster.h"

size_t script_count(void);
uint8_t script_shape(size_t index);
/* Runs one on a new cluster, and appends its steps. Fails if an answer is not the expected one. */
void script_record(size_t index, cluster_options options, tm_buf *input);
size_t script_steps_done(void); /* Of the one that is running. */

/* Appends the step that sends this request. */
void script_write_request(tm_buf *input, uint8_t argument, fuzz_message request);

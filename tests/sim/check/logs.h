/* Proves that a replica's log lies on the partition's tree (I2), and grows the tree by what leaders
 * append. */
#pragma once

#include "log/log.h"
#include "sim/check/history.h"
#include "wire/batch.h"

/* Reads what the log holds beyond `checked`, a log end that it is known to contain. */
void sim_log_check(sim_partition *p, int id, log_partition *log, meta_log_end checked);
/* The batch as its leader wrote it, if a reader at `offset` may find this one next; or NULL. */
const sim_batch *sim_log_original(const sim_partition *p, const char *reader, int64_t offset,
                                  tm_bytes bytes, const wire_batch *header);

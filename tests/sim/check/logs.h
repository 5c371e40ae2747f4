/* Proves that a replica's log lies on the partition's tree (I2), and grows the tree by what leaders
 * append. */
#pragma once

#include "log/log.h"
#include "sim/check/history.h"

/* Reads what the log holds beyond `checked`, a log end that it is known to contain. */
void sim_log_check(sim_partition *p, int id, log_partition *log, meta_log_end checked);

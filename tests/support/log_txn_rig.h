/* Transactions on a log_rig. Each one's fate is settled when it begins, and holds even if its
 * marker is cut and written again, as a coordinator's decision does. */
#pragma once

#include "support/log_rig.h"

/* Writes to the producer's open transaction, or begins one that will commit or not. */
void rig_write_in(log_rig *rig, int64_t producer_id, bool commits, rig_batch batch);
/* Writes the marker. An even producer's raises its epoch, as in the newer protocol. */
void rig_close_transaction(log_rig *rig, int64_t producer_id);
void rig_close_all(log_rig *rig); /* All that are open. */
/* Random batches and markers, of `rig->producer_count` producers and of none. */
void rig_fill_mixed(log_rig *rig, int batches);

bool rig_is_aborted(const log_rig *rig, int64_t offset);
void rig_drop_aborted(const log_rig *rig, rig_records *records);
/* The last stable offset is right, and a consumer gets exactly what is stored and committed. */
void rig_expect_isolation(log_rig *rig);

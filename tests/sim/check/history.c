#include "sim/check/history.h"

sim_history history;

sim_partition *sim_partition_find(tm_uuid topic, int32_t index) {
    TM_EACH (p, history.partitions.items, history.partitions.count) {
        if ((*p)->index == index && tm_uuid_equal((*p)->topic_id, topic)) return *p;
    }
    return NULL;
}

sim_partition *sim_partition_named(const char *topic, int32_t index) {
    const meta_topic *found = meta_image_topic(history.image, tm_str_of(topic));
    return found != NULL ? sim_partition_find(found->id, index) : NULL;
}

void sim_partition_free(sim_partition *p) {
    TM_EACH (epoch, p->epochs.items, p->epochs.count) {
        TM_VEC_FREE(&epoch->batches);
        TM_VEC_FREE(&epoch->records);
    }
    TM_VEC_FREE(&p->epochs);
    TM_VEC_FREE(&p->promises);
    TM_VEC_FREE(&p->consumed);
    free(p);
}

sim_epoch *sim_epoch_of(sim_partition *p, int32_t epoch) {
    TM_ASSERT(epoch >= 0);
    while (p->epochs.count <= (size_t)epoch) {
        sim_epoch fresh = {.leader = META_NO_BROKER, .parent = -1, .high_watermark = -1};
        TM_EACH (reached, fresh.reached, SIM_NODES_MAX) *reached = -1;
        TM_VEC_PUSH(&p->epochs, fresh);
    }
    return &p->epochs.items[epoch];
}

static meta_log_end before_marker(const sim_partition *p, meta_log_end log) {
    const sim_epoch *epoch = &p->epochs.items[log.epoch];
    return (meta_log_end){epoch->parent, epoch->start};
}

bool sim_holds(const sim_partition *p, meta_log_end log, meta_log_end other) {
    if (other.epoch < 0) return true;
    while (log.epoch > other.epoch) log = before_marker(p, log);
    return log.epoch == other.epoch && log.offset >= other.offset;
}

int32_t sim_epoch_at(const sim_partition *p, meta_log_end log, int64_t offset) {
    if (offset >= log.offset) return -1;
    while (log.epoch >= 0 && p->epochs.items[log.epoch].start > offset) log = before_marker(p, log);
    return log.epoch;
}

const sim_batch *sim_batch_at(const sim_partition *p, int32_t epoch, int64_t offset) {
    if (epoch < 0 || (size_t)epoch >= p->epochs.count) return NULL;
    const sim_batch *batches = p->epochs.items[epoch].batches.items;
    size_t low = 0, high = p->epochs.items[epoch].batches.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (offset < batches[middle].base) {
            high = middle;
        } else if (offset >= batches[middle].end) {
            low = middle + 1;
        } else {
            return &batches[middle];
        }
    }
    return NULL;
}

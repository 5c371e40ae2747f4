#include "controller/assignment.h"
#include "base/limit.h"

tm_rc controller_check_replicas(const meta_image *image, int32_t index, const int32_t *ids,
                                int32_t count, tm_error *err) {
    if (count < 1 || count > META_REPLICAS_MAX) {
        return tm_fail(err, TM_INVALID,
                       "Partition %d is assigned %d replicas, but must have from 1 to %d.", index,
                       count, META_REPLICAS_MAX);
    }
    for (int32_t at = 0; at < count; at++) {
        if (meta_image_broker(image, ids[at]) == NULL) {
            return tm_fail(err, TM_INVALID,
                           "Partition %d is assigned to broker %d, which is not registered.", index,
                           ids[at]);
        }
        TM_EACH (earlier, ids, at) {
            if (*earlier != ids[at]) continue;
            return tm_fail(err, TM_INVALID, "Partition %d is assigned to broker %d twice.", index,
                           ids[at]);
        }
    }
    return TM_OK;
}

tm_rc controller_check_first_replicas(const meta_image *image, int32_t index, const int32_t *ids,
                                      int32_t count, tm_error *err) {
    TM_TRY(controller_check_replicas(image, index, ids, count, err));
    TM_EACH (id, ids, count) {
        if (meta_broker_eligible(meta_image_broker(image, *id))) return TM_OK;
    }
    return tm_fail(err, TM_INVALID, "Every broker of partition %d is down, stopping or full.",
                   index);
}

tm_rc controller_check_room(const controller *c, int32_t partitions, int32_t replicas,
                            int64_t config_bytes, tm_error *err) {
    const meta_image *image = c->image;
    int32_t partitions_max = c->config->limits.partitions;
    TM_ASSERT(partitions_max <= META_PARTITIONS_MAX);
    if (image->topic_config_bytes + config_bytes > META_TOPIC_CONFIG_BYTES_MAX) {
        return tm_fail(err, TM_LIMIT, "The settings of all topics together may take %d MiB.",
                       META_TOPIC_CONFIG_BYTES_MAX >> 20);
    }
    if (partitions > 0 && image->partition_count + partitions > partitions_max) {
        tm_limit_hit(LIMIT_PARTITIONS, partitions_max, (tm_str){0});
        return tm_fail(err, TM_LIMIT, "The cluster has %d partitions, and max.partitions is %d.",
                       image->partition_count, partitions_max);
    }
    if (image->replica_count + replicas <= META_TOTAL_REPLICAS_MAX) return TM_OK;
    return tm_fail(err, TM_LIMIT, "The cluster has %d replicas, and may have %d.",
                   image->replica_count, META_TOTAL_REPLICAS_MAX);
}

bool controller_has_eligible_broker(const meta_image *image) {
    TM_EACH (broker, image->brokers, image->broker_count) {
        if (meta_broker_eligible(*broker)) return true;
    }
    return false;
}

int32_t controller_uncordoned_brokers(const meta_image *image) {
    int32_t count = 0;
    TM_EACH (broker, image->brokers, image->broker_count)
        count += !meta_image_is_cordoned(image, (*broker)->id);
    return count;
}

tm_rc controller_check_factor(const meta_image *image, int32_t factor, bool more_may_come,
                              tm_error *err) {
    int32_t uncordoned = controller_uncordoned_brokers(image);
    bool some_cordoned = uncordoned < image->broker_count;
    bool can_lead = false;
    TM_EACH (broker, image->brokers, image->broker_count)
        can_lead |= meta_broker_eligible(*broker) && !meta_image_is_cordoned(image, (*broker)->id);
    if (!can_lead) {
        return tm_fail(err, TM_INVALID, "Every broker is %sdown, stopping or full.",
                       some_cordoned ? "cordoned, " : "");
    }
    if (factor <= uncordoned) return TM_OK;
    return tm_fail(err, TM_INVALID,
                   "The replication factor is %d, but only %d broker(s) are registered%s%s.",
                   factor, uncordoned, some_cordoned ? " and not cordoned" : "",
                   more_may_come ? ", and other nodes have yet to start" : "");
}

/* An empty log is complete, so every replica that runs starts in the ISR. */
static meta_partition first_state(const meta_image *image, const int32_t *ids, int32_t factor) {
    meta_partition state = {
        .leader = META_NO_BROKER, .awaited = META_NO_BROKER, .replica_count = factor};
    for (int slot = 0; slot < factor; slot++) {
        const meta_broker *broker = meta_image_broker(image, ids[slot]);
        state.replicas[slot].broker = broker->id;
        if (!meta_broker_eligible(broker)) continue;
        state.replicas[slot].stamp = broker->epoch;
        state.isr |= meta_slot_bit(slot);
        if (state.leader == META_NO_BROKER) state.leader = broker->id;
    }
    TM_ASSERT(meta_partition_is_sound(&state));
    return state;
}

void controller_add_partitions(const meta_image *image, meta_topic *topic, const int32_t *ids,
                               int32_t count, int32_t factor) {
    for (int32_t at = 0; at < count; at++) {
        meta_partition state = first_state(image, ids + (ptrdiff_t)at * factor, factor);
        meta_topic_put_partition(topic, topic->partition_count, &state);
    }
}

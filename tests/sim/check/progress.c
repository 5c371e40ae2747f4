/* The state that a cluster must reach once faults stop (I10). */
#include <stdarg.h>
#include <stdio.h>

#include "node/partition_state.h"
#include "sim/check/check.h"
#include "sim/check/metadata.h"

static TM_PRINTF(1, 2) const char *because(const char *format, ...) {
    static char text[256];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return text;
}

static const char *unsettled_node(int id) {
    if (!sim_machine_is_ready(id) || sim_machine_is_stopping(id))
        return because("node %d is not ready", id);
    if (id >= sim.plan->broker_count) return NULL;
    const node *n = server_core_node(sim_machine_core(id));
    if (!meta_broker_eligible(meta_image_broker(history.image, id)))
        return because("broker %d is fenced, stopping or full", id);
    if (n->applied_index != history.image->index) return because("node %d has old metadata", id);
    NODE_EACH_PARTITION (replica, n) {
        const sim_partition *p = sim_partition_find(replica->key.topic, replica->key.index);
        if (p->deleted) return because("node %d still has the deleted %s", id, p->name);
        if (meta_partition_slot(&p->state, id) < 0)
            return because("node %d still has %s, which has moved away", id, p->name);
    }
    return NULL;
}

static const char *unsettled_partition(const sim_partition *p) {
    const meta_partition *state = &p->state;
    if (state->leader == META_NO_BROKER) return because("%s has no leader", p->name);
    if (meta_partition_is_moving(state)) return because("%s is still being moved", p->name);
    if (meta_slots_count(state->isr) != state->replica_count)
        return because("%s has ISR {%s}", p->name, sim_slots_format(state, state->isr).text);
    meta_log_end end = p->replicas[state->leader].end;
    if (end.epoch != state->leader_epoch) return because("%s is not led yet", p->name);
    for (int slot = 0; slot < state->replica_count; slot++) {
        int id = state->replicas[slot].broker;
        const sim_replica *replica = &p->replicas[id];
        if (!meta_trusted(history.image, state, slot))
            return because("%s: node %d is suspect", p->name, id);
        if (replica->log_start < p->replicas[state->leader].log_start)
            return because("%s: node %d keeps deleted records", p->name, id);
        if (!sim_same_end(replica->end, end) || replica->high_watermark != end.offset)
            return because("%s ends at " SIM_END ", but on node %d at " SIM_END " with HW %" PRId64,
                           p->name, SIM_END_OF(end), id, SIM_END_OF(replica->end),
                           replica->high_watermark);
    }
    return NULL;
}

const char *sim_check_unsettled(void) {
    const char *why = NULL;
    for (int id = 0; id < sim.plan->node_count && why == NULL; id++) why = unsettled_node(id);
    SIM_EACH_PARTITION(p) {
        if (why == NULL) why = unsettled_partition(p);
    }
    return why;
}

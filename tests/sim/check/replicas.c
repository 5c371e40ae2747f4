/* Looks at a node's replicas after each of its steps: I1, I6, I7, and what a restart may lose. */
#include "node/partition_state.h"
#include "sim/check/acks.h"
#include "sim/check/check.h"
#include "sim/check/cleaning.h"
#include "sim/check/groups.h"
#include "sim/check/ledger.h"
#include "sim/check/logs.h"
#include "sim/check/metadata.h"
#include "sim/check/promises.h"

static void check_recovered(sim_partition *p, int id, log_partition *log) {
    sim_replica *seen = &p->replicas[id];
    meta_log_end end = log != NULL ? log_end(log) : SIM_EMPTY_LOG;
    if (log != NULL) sim_log_check(p, id, log, SIM_EMPTY_LOG);
    SIM_REQUIRE(seen->may_delete || sim_holds(p, end, seen->kept), "durability",
                "%s: node %d recovered " SIM_END ", but its disk had kept " SIM_END, p->name, id,
                SIM_END_OF(end), SIM_END_OF(seen->kept));
    if (end.epoch >= 0 || seen->end.epoch >= 0)
        SIM_TRACE(id, "%s: recovers " SIM_END ", after " SIM_END, p->name, SIM_END_OF(end),
                  SIM_END_OF(seen->end));
    SIM_REQUIRE(log == NULL || log_start_offset(log) <= p->deleted_end, "durability",
                "%s: node %d recovered a log that starts at %" PRId64
                ", but only offsets below %" PRId64 " were deleted",
                p->name, id, log_start_offset(log), p->deleted_end);
    if (!sim_holds(p, end, seen->end)) sim_note(SIM_TAIL_LOST, id);
    seen->end = end;
    seen->bytes = 0;
    seen->durable_end = SIM_EMPTY_LOG;
    seen->role = PARTITION_IDLE;
    seen->process = history.nodes[id].process;
    sim_promises_check_witnesses(p);
}

static void check_deleted(sim_partition *p, int id) {
    sim_replica *seen = &p->replicas[id];
    SIM_REQUIRE(seen->may_delete, "I3", "%s: node %d deleted its log", p->name, id);
    SIM_TRACE(id, "%s: deletes its log", p->name);
    seen->end = seen->durable_end = SIM_EMPTY_LOG;
    seen->log_start = seen->high_watermark = seen->bytes = 0;
    seen->role = PARTITION_IDLE;
}

static void check_moved(sim_partition *p, int id, log_partition *log) {
    sim_replica *seen = &p->replicas[id];
    meta_log_end from = seen->end, to = log_end(log);
    bool grew = log_epoch_end(log, from.epoch).epoch == from.epoch &&
                meta_log_end_compare(to, from) > 0 && to.offset >= from.offset;
    sim_log_check(p, id, log, grew ? from : SIM_EMPTY_LOG);
    seen->end = to;
    seen->bytes = 0;
    if (log_start_offset(log) > from.offset) sim_note(SIM_STARTED_OVER, id);
    if (sim_holds(p, to, from)) {
        SIM_TRACE(id, "%s: log ends at " SIM_END, p->name, SIM_END_OF(to));
        return;
    }
    SIM_TRACE(id, "%s: cuts its log from " SIM_END " to " SIM_END, p->name, SIM_END_OF(from),
              SIM_END_OF(to));
    sim_note(SIM_CUT, id);
    sim_promises_check_cut(p, id, from, to);
    sim_promises_check_witnesses(p);
}

static void check_cleaned(sim_partition *p, int id, const node_partition *replica) {
    log_partition *log = replica->log;
    sim_replica *seen = &p->replicas[id];
    if (log_start_offset(log) != seen->log_start) {
        seen->log_start = log_start_offset(log);
        sim_cleaning_check_start(
            p, id, seen->role == PARTITION_LEADER || replica->role == PARTITION_LEADER);
    }
    bool shrank = log_get_sizes(log).bytes < seen->bytes;
    seen->bytes = log_get_sizes(log).bytes;
    if (!shrank) return;
    sim_log_check(p, id, log, SIM_EMPTY_LOG);
    sim_note(p->compacted ? SIM_COMPACTED : SIM_SEGMENTS_DELETED, id);
}

static void note_reached(sim_partition *p, int id, meta_log_end end) {
    if (end.epoch < 0) return;
    int64_t *reached = &sim_epoch_of(p, end.epoch)->reached[id];
    *reached = tm_max(*reached, end.offset);
}

static void make_visible(sim_partition *p, meta_log_end end) {
    while (end.epoch >= 0) {
        sim_epoch *epoch = &p->epochs.items[end.epoch];
        epoch->visible_end = tm_max(epoch->visible_end, end.offset);
        end = (meta_log_end){epoch->parent, epoch->start};
    }
}

static void check_new_leader(sim_partition *p, int id, const node_partition *replica) {
    sim_epoch *epoch = sim_epoch_of(p, replica->leader_epoch);
    SIM_REQUIRE(epoch->leader == id && epoch->broker_epoch == replica->broker_epoch &&
                    epoch->process == 0,
                "I1", "%s: node %d leads epoch %d, which was not given to this process", p->name,
                id, replica->leader_epoch);
    SIM_TRACE(id, "%s: leads epoch %d", p->name, replica->leader_epoch);
    epoch->process = history.nodes[id].process;
    sim_note(SIM_LEADS, id);
}

/* The HW that a new leader brought with it may show only what was visible before. False if the
 * leader, alone in the ISR, has already moved it. */
static bool check_inherited(sim_partition *p, int id, const replica_leader *leader) {
    meta_log_end end = {sim_epoch_at(p, p->replicas[id].end, leader->high_watermark - 1),
                        leader->high_watermark};
    if (end.epoch < 0 || p->epochs.items[end.epoch].visible_end >= end.offset) return true;
    if (meta_slots_count(leader->state.isr) == 1 &&
        leader->members[leader->self].position >= end.offset && end.offset >= leader->epoch_start)
        return false;
    SIM_REQUIRE(p->losses > 0, "I6",
                "%s: node %d leads with HW %" PRId64 ", which no leader had reached", p->name, id,
                end.offset);
    make_visible(p, end);
    return true;
}

static void promise_visible(sim_partition *p, int id, meta_log_end end,
                            const meta_partition *state) {
    SIM_TRACE(id, "%s: HW %" PRId64, p->name, end.offset);
    bool below_minimum =
        state->elr != 0 ||
        meta_slots_count(state->isr) < tm_min(p->greatest_minimum, meta_partition_factor(state));
    make_visible(p, end);
    sim_promise_make(
        p, (sim_promise){end, .visible = true,
                         .binding = !(below_minimum && p->config.unclean_leader_election_enable)});
}

static void check_high_watermark(sim_partition *p, int id, const node_partition *replica) {
    sim_epoch *epoch = &p->epochs.items[replica->leader_epoch];
    meta_log_end end = {replica->leader_epoch, replica->high_watermark};
    bool first = epoch->high_watermark < 0;
    SIM_REQUIRE(end.offset >= epoch->high_watermark, "I6", "%s: the HW of node %d fell to %" PRId64,
                p->name, id, end.offset);
    epoch->high_watermark = end.offset;
    if (!first || !check_inherited(p, id, replica->leader))
        promise_visible(p, id, end, &replica->leader->state);
}

/* A leader may move its HW and end its epoch in one step. */
static void check_resigned(sim_partition *p, int id, const node_partition *replica) {
    const sim_replica *seen = &p->replicas[id];
    if (seen->role != PARTITION_LEADER || replica->high_watermark <= seen->high_watermark) return;
    bool leads = replica->role == PARTITION_LEADER;
    if (leads && replica->leader_epoch == seen->led_epoch) return;
    int64_t end = tm_min(replica->high_watermark, p->epochs.items[seen->led_epoch].end);
    /* Alone in the ISR, it may have moved it in the new epoch. */
    const replica_leader *leader = replica->leader;
    if (leads && meta_slots_count(leader->state.isr) == 1 &&
        leader->members[leader->self].position >= end)
        return;
    promise_visible(p, id, (meta_log_end){seen->led_epoch, end}, &p->state);
}

static void check_leader(sim_partition *p, int id, const node_partition *replica) {
    sim_replica *seen = &p->replicas[id];
    const replica_leader *leader = replica->leader;
    seen->led_epoch = replica->leader_epoch;
    const sim_epoch *epoch = sim_epoch_of(p, replica->leader_epoch);
    if (epoch->leader != id || epoch->process != history.nodes[id].process ||
        epoch->broker_epoch != replica->broker_epoch)
        check_new_leader(p, id, replica);
    if (replica->high_watermark != epoch->high_watermark) check_high_watermark(p, id, replica);
    if (!leader->pending || leader->proposal.partition_epoch == seen->proposed_epoch) return;
    const meta_proposal *proposal = &leader->proposal;
    SIM_TRACE(id, "%s: proposes ISR {%s}, ELR {%s}, q %d, successor %d", p->name,
              sim_slots_format(&leader->state, proposal->isr).text,
              sim_slots_format(&leader->state, proposal->elr).text, proposal->quorum,
              proposal->successor);
    seen->proposed_epoch = proposal->partition_epoch;
    sim_note(SIM_PROPOSED, id);
}

static void note_poll(sim_partition *p, int id, const node_partition *replica) {
    sim_replica *seen = &p->replicas[id];
    if (seen->poll.leader_epoch == replica->leader_epoch &&
        seen->poll.broker_epoch == replica->broker_epoch)
        return;
    SIM_TRACE(id, "%s: is polled in epoch %d at " SIM_END, p->name, replica->leader_epoch,
              SIM_END_OF(seen->end));
    seen->poll.leader_epoch = replica->leader_epoch;
    seen->poll.broker_epoch = replica->broker_epoch;
    seen->poll.end = seen->end;
    sim_note(SIM_POLLED, id);
}

static void check_replica(sim_partition *p, int id, const node_partition *replica) {
    sim_replica *seen = &p->replicas[id];
    log_partition *log = replica != NULL ? replica->log : NULL;
    if (seen->process != history.nodes[id].process) check_recovered(p, id, log);
    if (log == NULL) {
        if (seen->end.epoch >= 0) check_deleted(p, id);
        return;
    }
    if (!sim_same_end(log_end(log), seen->end)) check_moved(p, id, log);
    seen->durable_end = log_durable_end(log);
    note_reached(p, id, sim.plan->flushes_before_ack[id] ? seen->durable_end : seen->end);
    check_cleaned(p, id, replica);
    check_resigned(p, id, replica);
    seen->high_watermark = replica->high_watermark;
    seen->role = (int)replica->role;
    SIM_REQUIRE(seen->log_start <= seen->high_watermark && seen->high_watermark <= seen->end.offset,
                "I7", "%s: node %d has log start %" PRId64 ", HW %" PRId64 " and LEO %" PRId64,
                p->name, id, seen->log_start, seen->high_watermark, seen->end.offset);
    if (replica->role == PARTITION_POLLED) note_poll(p, id, replica);
    if (replica->role == PARTITION_LEADER) check_leader(p, id, replica);
}

void sim_check_node(int id) {
    server_core *core = sim_machine_core(id);
    if (core == NULL || id >= sim.plan->broker_count) return;
    const node *n = server_core_node(core);
    if (!n->outbox.recovered) return;
    bool registered = history.nodes[id].suspect && n->news.broker_epoch != META_NO_EPOCH;
    if (registered) history.nodes[id].suspect = false;
    SIM_EACH_PARTITION(p) {
        check_replica(p, id, node_find_partition(n, (partition_key){p->topic_id, p->index}));
        if (registered) sim_promises_check_witnesses(p);
    }
    sim_acks_check(id);
}

void __real_log_raise_start_offset(log_partition *log, int64_t offset);
void __wrap_log_raise_start_offset(log_partition *log, int64_t offset);

/* One step may append a batch and delete it. */
void __wrap_log_raise_start_offset(log_partition *log, int64_t offset) {
    if (offset > log_start_offset(log)) sim_check_node(sim.acting);
    __real_log_raise_start_offset(log, offset);
}

void sim_check_exit(int id, sim_exit how, sim_crash crash) {
    sim_node_facts *facts = &history.nodes[id];
    facts->suspect |= how == SIM_EXIT_CRASHED || crash == SIM_WIPE;
    SIM_EACH_PARTITION(p) {
        sim_replica *seen = &p->replicas[id];
        bool ran = seen->process == facts->process;
        if (ran && how == SIM_EXIT_CLEAN) seen->durable_end = seen->end;
        if (crash == SIM_WIPE) seen->durable_end = SIM_EMPTY_LOG;
        if (ran) seen->kept = seen->end;
        /* A crash inside a disk operation may leave the newest change in memory only. */
        if (crash != SIM_KILL || (ran && sim_machine_is_dying(id))) seen->kept = seen->durable_end;
        seen->role = PARTITION_IDLE;
    }
    facts->process++;
}

void sim_check_all_logs(void) {
    for (int id = 0; id < sim.plan->broker_count; id++) {
        const node *n = server_core_node(sim_machine_core(id));
        SIM_EACH_PARTITION(p) {
            const node_partition *replica =
                node_find_partition(n, (partition_key){p->topic_id, p->index});
            if (replica != NULL) sim_log_check(p, id, replica->log, SIM_EMPTY_LOG);
        }
    }
}

void sim_check_begin(void) {
    history = (sim_history){.image = meta_image_empty()};
    TM_EACH (facts, history.nodes, SIM_NODES_MAX) facts->process = 1;
}

void sim_check_end(void) {
    TM_EACH (p, history.partitions.items, history.partitions.count) sim_partition_free(*p);
    TM_VEC_FREE(&history.partitions);
    meta_image_unref(history.image);
    sim_acks_end();
    sim_ledger_end();
    sim_groups_end();
    sim_cleaning_end();
}

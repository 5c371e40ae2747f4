/* One consumer for each partition, which reads, now and then goes back, and asks for the latest
 * offset (I6). Once faults stop, it must read the whole log again. */
#include "sim/check/ledger.h"
#include "sim/clients/requests.h"
#include "sim/clients/workload.h"

typedef struct {
    sim_route route;
    int16_t version;
    int32_t bytes_max;
    int64_t offset; /* SIM_EARLIEST until it has been looked up. */
    bool busy, rereading;
    int32_t latest_epoch; /* Of the leader that last reported the latest offset. */
    int64_t latest, latest_losses;
    tm_timer tick;
} consumer;

static TM_VEC(consumer *) consumers;

static sim_partition *partition_of(const consumer *self) {
    return sim_partition_named(self->route.topic, self->route.partition);
}

static void note_error(consumer *self, const char *api, wire_error error) {
    switch (error) {
    case WIRE_OFFSET_OUT_OF_RANGE: self->offset = SIM_EARLIEST; break;
    case WIRE_NETWORK_EXCEPTION:
    case WIRE_UNKNOWN_TOPIC_OR_PARTITION:
    case WIRE_UNKNOWN_TOPIC_ID:
    case WIRE_LEADER_NOT_AVAILABLE:
    case WIRE_NOT_LEADER_OR_FOLLOWER:
    case WIRE_FENCED_LEADER_EPOCH:
    case WIRE_UNKNOWN_LEADER_EPOCH:
    case WIRE_OFFSET_NOT_AVAILABLE: break;
    default: sim_fail("I6", "%s: %s got %s", partition_of(self)->name, api, wire_error_name(error));
    }
    self->route.leader = SIM_NO_HOST;
}

static void on_records(void *context, const void *response) {
    consumer *self = context;
    const wire_fetch_response_partition *answer =
        response != NULL ? sim_fetch_answer(response) : NULL;
    self->busy = false;
    if (answer == NULL || answer->error_code != WIRE_NONE) {
        note_error(self, "Fetch",
                   answer != NULL ? (wire_error)answer->error_code : WIRE_NETWORK_EXCEPTION);
        return;
    }
    sim_partition *p = partition_of(self);
    int64_t next =
        sim_ledger_consumed(p, answer->records.bytes, self->offset, answer->high_watermark);
    if (next < 0) return;
    SIM_TRACE(SIM_CLIENT_HOST, "%s: reads offsets %" PRId64 " up to %" PRId64, p->name,
              self->offset, next);
    self->offset = next;
}

static const wire_list_offsets_response_partition *take_offset(consumer *self,
                                                               const void *response) {
    const wire_list_offsets_response_partition *answer =
        response != NULL ? sim_list_offsets_answer(response) : NULL;
    self->busy = false;
    if (answer != NULL && answer->error_code == WIRE_NONE) return answer;
    note_error(self, "ListOffsets",
               answer != NULL ? (wire_error)answer->error_code : WIRE_NETWORK_EXCEPTION);
    return NULL;
}

static void on_earliest(void *context, const void *response) {
    consumer *self = context;
    const wire_list_offsets_response_partition *answer = take_offset(self, response);
    if (answer != NULL) self->offset = answer->offset;
}

static void on_latest(void *context, const void *response) {
    consumer *self = context;
    const wire_list_offsets_response_partition *answer = take_offset(self, response);
    if (answer == NULL || answer->leader_epoch < self->latest_epoch) return;
    const sim_partition *p = partition_of(self);
    SIM_REQUIRE(answer->offset >= self->latest || p->losses != self->latest_losses, "I6",
                "%s: the latest offset fell from %" PRId64 " to %" PRId64, p->name, self->latest,
                answer->offset);
    self->latest = answer->offset;
    self->latest_epoch = answer->leader_epoch;
    /* What a deposed leader reports may have been given up already. */
    self->latest_losses =
        answer->leader_epoch == p->state.leader_epoch || p->losses == 0 ? p->losses : -1;
}

static bool is_done(const consumer *self) {
    const sim_partition *p = partition_of(self);
    return self->rereading && p->state.leader != META_NO_BROKER &&
           self->offset == p->replicas[p->state.leader].end.offset;
}

static void act(consumer *self) {
    sim_call call = {self->route.leader, .version = 7, .timeout_us = 400LL * SIM_MS,
                     .context = self};
    if (sim.calm ? !self->rereading : sim_percent(2)) self->offset = SIM_EARLIEST;
    self->rereading = sim.calm;
    self->busy = true;
    if (self->offset == SIM_EARLIEST) {
        call.reply = on_earliest;
        sim_send_list_offsets(&self->route, call, SIM_EARLIEST);
    } else if (!sim.calm && sim_percent(30)) {
        call.reply = on_latest;
        sim_send_list_offsets(&self->route, call, SIM_LATEST);
    } else {
        call.reply = on_records;
        call.version = self->version;
        sim_send_fetch(&self->route, call, self->offset, sim.calm ? 20 : (int32_t)sim_range(0, 200),
                       sim.calm ? 1 << 20 : self->bytes_max);
    }
}

static void on_tick(void *context) {
    consumer *self = context;
    if (!self->busy && !is_done(self) && sim_route_find(&self->route)) act(self);
    sim_after(&self->tick,
              sim_range(1, sim.calm ? 40LL * SIM_MS : 200LL * SIM_MS + sim.plan->faults_us / 100));
}

static void begin(void) {
    TM_EACH (topic, sim.plan->topics, sim.plan->topic_count) {
        for (int32_t partition = 0; partition < topic->partitions && !topic->is_idle; partition++) {
            consumer *self = TM_NEW(consumer);
            *self =
                (consumer){.route = sim_route_new(topic->name, partition), .tick = {on_tick, self}};
            self->version = sim_any_version(&wire_fetch_api);
            self->bytes_max = (int32_t)sim_spread(64, 16384);
            TM_VEC_PUSH(&consumers, self);
            sim_after(&self->tick, 1);
        }
    }
}

static const char *unfinished(void) {
    TM_EACH (self, consumers.items, consumers.count) {
        if (!is_done(*self)) return "a consumer cannot read to the end";
    }
    return NULL;
}

static void end(void) {
    TM_EACH (self, consumers.items, consumers.count) {
        sim_cancel(&(*self)->tick);
        free(*self);
    }
    TM_VEC_FREE(&consumers);
}

const sim_workload sim_consumers = {.begin = begin, .unfinished = unfinished, .end = end};

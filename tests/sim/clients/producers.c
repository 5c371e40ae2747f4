/* Producers at every level of acks, with and without idempotence. Once faults stop, each must get
 * one more batch acknowledged. */
#include "sim/check/ledger.h"
#include "sim/clients/requests.h"
#include "sim/clients/workload.h"

enum { IN_FLIGHT_MAX = 5, ALL = -1 };

typedef struct producer producer;

typedef struct {
    producer *producer;
    sim_write write;
    int64_t number; /* Counts the producer's batches. */
    bool used, in_flight;
    bool first; /* Every earlier batch had been acknowledged when it was sent. */
} slot;

struct producer {
    sim_route route;
    const sim_topic_plan *topic;
    int16_t version, acks;
    bool mixes_acks, idempotent, sticky, finished;
    int64_t pace_us;
    int32_t timeout_ms;
    int64_t id;
    bool asking_for_id, must_rewind, must_restart;
    int32_t next_sequence;
    int64_t batches;
    slot slots[IN_FLIGHT_MAX];
    tm_timer tick;
};

static TM_VEC(producer *) producers;

static int16_t draw_acks(const sim_topic_plan *topic) {
    int64_t kind = sim_range(0, 9);
    if (kind < 3 || topic->replication_factor == 1) return sim_percent(80) ? ALL : 1;
    if (kind < 7) return 2;
    if (kind < 8) return (int16_t)sim_range(2, topic->replication_factor);
    return sim_percent(75) ? 1 : 0;
}

/* A follower that starts again at the log start knows only the batches from there on. */
static bool may_have_forgotten(const sim_partition *p) {
    return p->losses > 0 || p->deleted_end > 0;
}

static void check_error(const slot *s, const sim_partition *p, wire_error error) {
    switch (error) {
    case WIRE_NONE:
    case WIRE_UNKNOWN_TOPIC_OR_PARTITION:
    case WIRE_NOT_LEADER_OR_FOLLOWER:
    case WIRE_REQUEST_TIMED_OUT:
    case WIRE_NOT_ENOUGH_REPLICAS:
    case WIRE_NOT_ENOUGH_REPLICAS_AFTER_APPEND:
    case WIRE_KAFKA_STORAGE_ERROR: return;
    case WIRE_INVALID_REQUIRED_ACKS:
        if (s->write.acks > p->least_factor) return;
        break;
    case WIRE_OUT_OF_ORDER_SEQUENCE_NUMBER:
        /* A deposed leader has not seen what its successor acknowledged. */
        if (!s->first || may_have_forgotten(p) ||
            s->producer->route.leader_epoch < p->state.leader_epoch)
            return;
        break;
    default: break;
    }
    sim_fail("I9", "%s: batch #%" PRId64 " got %s", p->name, s->write.ticket,
             wire_error_name(error));
}

static void on_answer(void *context, const void *response) {
    slot *s = context;
    producer *self = s->producer;
    const wire_produce_response_partition *answer =
        response != NULL ? sim_produce_answer(response) : NULL;
    wire_error error = answer != NULL ? (wire_error)answer->error_code : WIRE_NETWORK_EXCEPTION;
    const sim_partition *p = sim_partition_named(self->route.topic, self->route.partition);
    SIM_TRACE(SIM_CLIENT_HOST, "%s: #%" PRId64 " gets %s, offset %" PRId64, p->name,
              s->write.ticket, wire_error_name(error), answer != NULL ? answer->base_offset : -1);
    if (answer != NULL) {
        check_error(s, p, error);
        sim_ledger_answered(p, s->write.ticket, error, answer->base_offset);
    }
    s->in_flight = false;
    s->used = self->idempotent && error != WIRE_NONE;
    self->must_rewind |= s->used;
    self->must_restart |=
        error == WIRE_OUT_OF_ORDER_SEQUENCE_NUMBER && s->first && may_have_forgotten(p);
    self->finished |= sim.calm && error == WIRE_NONE && s->write.acks != 1;
    /* A sticky client keeps a deposed leader busy. */
    if (error != WIRE_NONE && (sim.calm || !self->sticky || sim_percent(20)))
        self->route.leader = SIM_NO_HOST;
}

static slot *oldest(producer *self, bool unsent_only) {
    slot *found = NULL;
    TM_EACH (s, self->slots, IN_FLIGHT_MAX) {
        if (!s->used || (unsent_only && s->in_flight)) continue;
        if (found == NULL || s->write.ticket < found->write.ticket) found = s;
    }
    return found;
}

static void send_batch(producer *self, slot *s) {
    s->first = s == oldest(self, false);
    s->used = s->in_flight = s->write.acks != 0;
    sim_call call = {self->route.leader, .version = self->version,
                     .timeout_us = (self->timeout_ms + 200LL) * SIM_MS, .reply = on_answer,
                     .context = s};
    sim_send_produce(&self->route, call, &s->write);
}

static void send_new_batch(producer *self) {
    slot *s = self->slots;
    while (s < self->slots + IN_FLIGHT_MAX && s->used) s++;
    if (s == self->slots + IN_FLIGHT_MAX) return;
    /* A partition knows a retry only among the producer's last five batches. */
    const slot *first = oldest(self, false);
    if (self->idempotent && first != NULL && self->batches - first->number >= IN_FLIGHT_MAX) return;
    int16_t acks = self->mixes_acks ? draw_acks(self->topic) : self->acks;
    if (self->mixes_acks && sim_percent(2)) acks = (int16_t)(self->topic->replication_factor + 1);
    if (sim.calm) acks = ALL;
    *s = (slot){self,
                {sim_ledger_new_ticket(), (int32_t)sim_range(1, 3), acks, self->id,
                 self->next_sequence, self->timeout_ms},
                self->batches++};
    if (self->idempotent) self->next_sequence += s->write.records;
    send_batch(self, s);
}

static void on_id(void *context, const void *response) {
    producer *self = context;
    const wire_init_producer_id_response *answer = response;
    self->asking_for_id = false;
    if (answer == NULL || answer->error_code != WIRE_NONE) return;
    TM_EACH (other, producers.items, producers.count)
        SIM_REQUIRE((*other)->id != answer->producer_id, "I9",
                    "producer id %" PRId64 " was given twice", answer->producer_id);
    self->id = answer->producer_id;
}

static bool has_in_flight(const producer *self) {
    TM_EACH (s, self->slots, IN_FLIGHT_MAX) {
        if (s->in_flight) return true;
    }
    return false;
}

/* After a loss that the rules allow, the sequence cannot go on, and a new id is needed. */
static void restart(producer *self) {
    memset(self->slots, 0, sizeof self->slots);
    self->id = -1;
    self->next_sequence = 0;
    self->must_restart = self->must_rewind = false;
}

static void act(producer *self) {
    if (self->must_rewind && has_in_flight(self)) return;
    if (self->must_restart) restart(self);
    if (self->idempotent && self->id < 0) {
        if (!self->asking_for_id)
            sim_send_init_producer_id(self->route.client,
                                      (sim_call){sim_any_broker(), .version = 4,
                                                 .timeout_us = 500LL * SIM_MS, .reply = on_id,
                                                 .context = self});
        self->asking_for_id = true;
        return;
    }
    if (!sim_route_find(&self->route)) return;
    if (self->must_rewind) {
        self->must_rewind = false;
        for (slot *s; (s = oldest(self, true)) != NULL;) send_batch(self, s);
        return;
    }
    if (sim.calm && has_in_flight(self)) return;
    for (int64_t burst = !sim.calm && sim_percent(15) ? sim_range(2, 5) : 1; burst > 0; burst--)
        send_new_batch(self);
}

static bool is_done(producer *self) {
    return self->finished && oldest(self, false) == NULL;
}

static void on_tick(void *context) {
    producer *self = context;
    if (is_done(self)) return;
    act(self);
    bool waits = sim.calm || self->route.leader == SIM_NO_HOST;
    sim_after(&self->tick, sim_range(1, 2 * (waits ? 40LL * SIM_MS : self->pace_us)));
}

static void add_producer(const sim_topic_plan *topic, int32_t partition, int64_t pace_us) {
    producer *self = TM_NEW(producer);
    *self = (producer){.route = sim_route_new(topic->name, partition),
                       .topic = topic,
                       .pace_us = pace_us,
                       .id = -1,
                       .next_sequence = -1,
                       .tick = {on_tick, self}};
    self->version = sim_any_version(&wire_produce_api);
    self->acks = draw_acks(topic);
    self->idempotent = self->acks != 0 && self->acks != 1 && sim_percent(60);
    self->mixes_acks = !self->idempotent && sim_percent(40);
    self->sticky = sim_percent(30);
    self->timeout_ms = (int32_t)sim_spread(50, 2000);
    if (self->idempotent) self->next_sequence = 0;
    TM_VEC_PUSH(&producers, self);
    sim_after(&self->tick, sim_range(1, 50LL * SIM_MS));
}

static void begin(void) {
    /* A long run writes about as much as a few short ones. */
    int64_t pace_us =
        sim_spread(40LL * SIM_MS, 200LL * SIM_MS) * (1 + sim.plan->faults_us / (20LL * SIM_SECOND));
    TM_EACH (topic, sim.plan->topics, sim.plan->topic_count) {
        for (int32_t partition = 0; partition < topic->partitions && !topic->is_idle; partition++) {
            for (int64_t count = sim_range(1, 2); count > 0; count--)
                add_producer(topic, partition, pace_us * topic->partitions * sim.plan->topic_count);
        }
    }
}

static const char *unfinished(void) {
    TM_EACH (self, producers.items, producers.count) {
        if (!is_done(*self)) return "a producer cannot write";
    }
    return NULL;
}

static void end(void) {
    TM_EACH (self, producers.items, producers.count) {
        sim_cancel(&(*self)->tick);
        free(*self);
    }
    TM_VEC_FREE(&producers);
}

const sim_workload sim_producers = {.begin = begin, .unfinished = unfinished, .end = end};

#include "controller/registration.h"

#include "controller/elections.h"
#include "controller/liveness.h"

enum {
    STRAGGLER_MS = 2000, /* A dead process's last heartbeats may arrive this much later. */
    GROWTH_MS = 3000,
};

static const meta_listener *address_of(const meta_broker *broker) {
    return &broker->listeners[broker->replication_listener];
}

static controller_admission contest(const controller *c, const meta_broker *holder,
                                    const controller_applicant *applicant, tm_error *err) {
    const controller_pulse *pulse = controller_pulse_of(c, holder->id);
    const meta_listener *held = address_of(holder), *asked = address_of(&applicant->broker);
    /* Two processes cannot listen at one address, so a restart in place need not wait. */
    bool same_address = held->port == asked->port && strcmp(held->host, asked->host) == 0;
    if (pulse->report.stopped || controller_is_silent(c, holder) ||
        (!applicant->holder_connected && (holder->fenced || pulse->link_closed || same_address))) {
        return CONTROLLER_REGISTERED;
    }
    /* The holder may itself be a dead process whose registration came through meanwhile. */
    int64_t since_ms = tm_max(applicant->since_ms, pulse->started_ms);
    if (pulse->heard_ms <= since_ms + STRAGGLER_MS) return CONTROLLER_ASK_AGAIN;
    tm_fail(err, TM_EXISTS, "node.id %d is in use by a running broker at %s:%u", holder->id,
            held->host, held->port);
    tm_hint(err, "Give each node its own node.id, or stop the other broker first.");
    return CONTROLLER_REFUSED;
}

static bool is_dedicated(const meta_image *image, int32_t node) {
    for (int32_t at = 0; at < image->dedicated_controller_count; at++) {
        if (image->dedicated_controllers[at] == node) return true;
    }
    return false;
}

static void set_dedicated(controller *c, int32_t node, bool dedicated) {
    if (is_dedicated(c->image, node) == dedicated) return;
    int32_t ids[CONFIG_VOTERS_MAX], count = 0;
    TM_EACH (voter, c->voters, c->voter_count) {
        if (*voter == node ? dedicated : is_dedicated(c->image, *voter)) {
            ids[count++] = *voter;
        }
    }
    bool is_voter = false;
    TM_EACH (voter, c->voters, c->voter_count) is_voter |= *voter == node;
    if (is_voter || !dedicated) meta_image_set_dedicated_controllers(c->image, ids, count);
}

void controller_register_dedicated(controller *c, int32_t node) {
    set_dedicated(c, node, true);
}

static void admit(controller *c, const meta_broker *holder, const controller_applicant *applicant) {
    bool clean = holder != NULL && holder->epoch == applicant->clean_epoch;
    meta_broker broker = applicant->broker;
    broker.epoch = broker.fenced_index = c->image->index;
    broker.loss_epoch = clean ? holder->loss_epoch : broker.epoch;
    broker.fenced = true;
    broker.stopping = broker.storage_full = false;
    if (holder == NULL) c->last_joined_ms = c->now_ms;
    int32_t led = holder != NULL ? controller_open_elections(c, broker.id, false) : 0;
    controller_note_broker(&c->notes, NOTE_REGISTERED, &broker, "%s; it led %d partitions",
                           holder == NULL ? "first start"
                           : clean        ? "clean start"
                                          : "unclean start, so its replicas are suspect",
                           led);
    meta_image_put_broker(c->image, &broker);
    set_dedicated(c, broker.id, false);
    controller_liveness_start(c, broker.id, true);
    c->elections_due_ms = c->now_ms;
}

controller_admission controller_register(controller *c, const controller_applicant *applicant,
                                         tm_error *err) {
    const meta_broker *holder = meta_image_broker(c->image, applicant->broker.id);
    if (holder == NULL) {
        if (c->image->broker_count >= META_BROKERS_MAX) {
            tm_fail(err, TM_LIMIT, "the cluster already has %d brokers, which is the limit",
                    META_BROKERS_MAX);
            return CONTROLLER_REFUSED;
        }
    } else if (tm_uuid_equal(holder->process, applicant->broker.process)) {
        if (applicant->broker.attempt <= holder->attempt) return CONTROLLER_REGISTERED;
    } else {
        controller_admission admission = contest(c, holder, applicant, err);
        if (admission != CONTROLLER_REGISTERED) return admission;
    }
    /* The entry's index is the epoch, so one entry registers an id only once. */
    if (holder != NULL && holder->epoch == c->image->index) return CONTROLLER_ASK_AGAIN;
    admit(c, holder, applicant);
    return CONTROLLER_REGISTERED;
}

int32_t controller_expected_brokers(const controller *c) {
    int32_t count = 0;
    TM_EACH (voter, c->voters, c->voter_count) {
        count += meta_image_broker(c->image, *voter) == NULL && !is_dedicated(c->image, *voter);
    }
    return count;
}

bool controller_is_growing(const controller *c) {
    /* A cluster of combined nodes only is taken to be complete. */
    int32_t combined = 0;
    TM_EACH (voter, c->voters, c->voter_count) {
        combined += meta_image_broker(c->image, *voter) != NULL;
    }
    bool has_split_roles =
        c->image->dedicated_controller_count > 0 || c->image->broker_count > combined;
    return has_split_roles && c->now_ms - c->last_joined_ms < GROWTH_MS;
}

bool controller_has_starting_broker(const controller *c) {
    for (const controller_pulse *pulse = c->pulses; pulse != NULL; pulse = pulse->hh.next) {
        if (pulse->starting) return true;
    }
    return false;
}

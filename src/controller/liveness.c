#include "controller/liveness.h"

#include <inttypes.h>

#include "controller/elections.h"

enum {
    DOUBLED_TIMEOUT_MS_MAX = 6000,
    DOUBLINGS_MAX = 16,
    STEADY_MS = 60000,
    RECONNECT_MS = 200, /* What a living former controller needs to reach the new one. */
};

controller_pulse *controller_pulse_of(const controller *c, int32_t broker) {
    controller_pulse *pulse = NULL;
    HASH_FIND(hh, c->pulses, &broker, sizeof broker, pulse);
    return pulse;
}

void controller_liveness_start(controller *c, int32_t broker, bool starting) {
    controller_pulse *pulse = controller_pulse_of(c, broker);
    if (pulse == NULL) {
        pulse = TM_NEW(controller_pulse);
        pulse->broker = broker;
        HASH_ADD(hh, c->pulses, broker, sizeof broker, pulse);
    }
    *pulse = (controller_pulse){.broker = broker,
                                .started_ms = c->running_ms,
                                .heard_ms = c->running_ms,
                                .starting = starting,
                                .hh = pulse->hh};
}

void controller_liveness_forget(controller *c, int32_t broker) {
    controller_pulse *pulse = controller_pulse_of(c, broker);
    TM_ASSERT(pulse != NULL);
    HASH_DEL(c->pulses, pulse);
    free(pulse);
}

void controller_liveness_free(controller *c) {
    controller_pulse *pulse = c->pulses;
    HASH_CLEAR(hh, c->pulses);
    while (pulse != NULL) {
        controller_pulse *next = pulse->hh.next;
        free(pulse);
        pulse = next;
    }
}

static int64_t timeout_ms(const controller *c, const meta_broker *broker,
                          const controller_pulse *pulse) {
    int64_t configured = c->config->broker_session_timeout_ms;
    if (broker->session_timeout_ms > 0) {
        bool both_set = configured != CONTROLLER_SESSION_TIMEOUT_MS;
        configured = tm_max(broker->session_timeout_ms, both_set ? configured : 0);
    }
    return tm_max(configured, tm_min(configured << pulse->doublings, DOUBLED_TIMEOUT_MS_MAX));
}

bool controller_is_silent(const controller *c, const meta_broker *broker) {
    const controller_pulse *pulse = controller_pulse_of(c, broker->id);
    return c->running_ms - pulse->heard_ms >= timeout_ms(c, broker, pulse);
}

void controller_inherit_silence(controller *c, int32_t broker, int64_t silence_ms) {
    controller_pulse *pulse = controller_pulse_of(c, broker);
    if (pulse == NULL) return;
    int64_t most_ms = timeout_ms(c, meta_image_broker(c->image, broker), pulse) - RECONNECT_MS;
    pulse->heard_ms = c->running_ms - tm_max(0, tm_min(silence_ms, most_ms));
}

static bool report_differs(const meta_broker *broker, const controller_pulse *pulse) {
    return pulse->has_reported && (broker->stopping != pulse->report.stopping ||
                                   broker->storage_full != pulse->report.storage_full);
}

static bool asks_to_be_unfenced(const meta_broker *broker, const controller_pulse *pulse) {
    return broker->fenced && pulse->has_reported && !pulse->report.stopped &&
           pulse->report.applied_index >= broker->fenced_index;
}

bool controller_heartbeat(controller *c, int32_t id, controller_report report) {
    const meta_broker *broker = meta_image_broker(c->image, id);
    controller_pulse *pulse = controller_pulse_of(c, id);
    if (pulse->silenced && c->running_ms - pulse->heard_ms <= 2 * timeout_ms(c, broker, pulse)) {
        pulse->doublings = (int32_t)tm_min(pulse->doublings + 1, DOUBLINGS_MAX);
        pulse->doubled_ms = c->running_ms;
    } else if (pulse->silenced) {
        pulse->doubled_ms = c->running_ms;
    } else if (c->running_ms - pulse->doubled_ms >= STEADY_MS) {
        pulse->doublings = 0;
    }
    pulse->heard_ms = c->running_ms;
    pulse->silenced = pulse->link_closed = pulse->refused = false;
    pulse->has_reported = true;
    pulse->report = report;
    return report_differs(broker, pulse) || asks_to_be_unfenced(broker, pulse) ||
           (report.stopped && !broker->fenced);
}

void controller_link_closed(controller *c, int32_t broker) {
    controller_pulse_of(c, broker)->link_closed = true;
}

void controller_connection_refused(controller *c, int32_t broker) {
    controller_pulse_of(c, broker)->refused = true;
}

static void fence(controller *c, meta_broker *broker, controller_pulse *pulse) {
    broker->fenced = true;
    broker->fenced_index = c->image->index;
    int32_t led = controller_open_elections(c, broker->id, pulse->report.stopped);
    if (pulse->report.stopped || pulse->refused) {
        controller_note_broker(&c->notes, NOTE_FENCED, broker, "%s; it led %d partitions",
                               pulse->report.stopped ? "it has stopped" : "it refuses connections",
                               led);
        return;
    }
    pulse->silenced = true;
    controller_note_broker(&c->notes, NOTE_FENCED, broker,
                           "no heartbeat for %" PRId64 " ms; it led %d partitions",
                           c->running_ms - pulse->heard_ms, led);
}

static void decide(controller *c, const meta_broker *before) {
    controller_pulse *pulse = controller_pulse_of(c, before->id);
    meta_broker broker = *before;
    bool changed = report_differs(before, pulse);
    if (changed) {
        broker.stopping = pulse->report.stopping;
        broker.storage_full = pulse->report.storage_full;
        controller_note_broker(&c->notes, NOTE_BROKER_CHANGED, &broker, "it is %s, and its disk %s",
                               broker.stopping ? "stopping" : "running",
                               broker.storage_full ? "is full" : "has room");
    }
    bool gone = pulse->report.stopped || pulse->refused || controller_is_silent(c, before);
    if (gone) pulse->starting = false;
    if (gone && !broker.fenced) {
        fence(c, &broker, pulse);
    } else if (!gone && asks_to_be_unfenced(before, pulse)) {
        broker.fenced = pulse->starting = false;
        controller_note_broker(&c->notes, NOTE_UNFENCED, &broker,
                               "it heartbeats and has current metadata");
    } else if (!changed) {
        return;
    }
    meta_image_put_broker(c->image, &broker);
    c->elections_due_ms = c->now_ms;
}

void controller_decide_liveness(controller *c) {
    for (int32_t at = 0; at < c->image->broker_count; at++) decide(c, c->image->brokers[at]);
}

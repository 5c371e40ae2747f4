/* Heartbeats, fencing and unfencing (R33, R34). Times here are on the running clock. */
#pragma once

#include <uthash.h>

#include "controller/state.h"

enum { CONTROLLER_SESSION_TIMEOUT_MS = 700 }; /* The default. Any other value counts as set. */

typedef struct {
    int64_t applied_index;
    bool stopping, stopped, storage_full;
} controller_report;

/* What is known of a broker under its present epoch. */
typedef struct controller_pulse {
    int32_t broker;
    int64_t started_ms, heard_ms;
    bool has_reported;
    controller_report report;
    bool link_closed, refused; /* Since it was last heard. */
    bool silenced;             /* Fenced for silence, and not heard since. */
    int32_t doublings;         /* Of its timeout. */
    int64_t doubled_ms;
    bool starting; /* Registered with this controller, and not yet unfenced. */
    UT_hash_handle hh;
} controller_pulse;

/* Gives the broker a fresh session. */
void controller_liveness_start(controller *c, int32_t broker, bool starting);
void controller_liveness_forget(controller *c, int32_t broker);
void controller_liveness_free(controller *c);
controller_pulse *controller_pulse_of(const controller *c, int32_t broker);
bool controller_is_silent(const controller *c, const meta_broker *broker);

/* The previous controller had been silent for this long when this one took over (R36). */
void controller_inherit_silence(controller *c, int32_t broker, int64_t silence_ms);

/* These leave the image alone, so they need not wait for an entry in flight. The caller has checked
 * that they concern the broker's present registration. True if there is something to decide. */
bool controller_heartbeat(controller *c, int32_t broker, controller_report report);
void controller_link_closed(controller *c, int32_t broker);
void controller_connection_refused(controller *c, int32_t broker);

/* Fences and unfences, and records what brokers have reported. */
void controller_decide_liveness(controller *c);

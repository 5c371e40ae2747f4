/* Brokers joining the cluster (R19, R20), and voters saying that they are not brokers. */
#pragma once

#include "controller/state.h"

typedef struct {
    meta_broker broker; /* Its id, rack, listeners, process, attempt and session timeout. */
    int64_t clean_epoch;
    int64_t since_ms;      /* When it first asked, on the running clock. */
    bool holder_connected; /* The process now registered under this id has a link open. */
} controller_applicant;

typedef enum {
    CONTROLLER_REGISTERED,
    CONTROLLER_ASK_AGAIN, /* It is not yet known whether the id's present holder lives. */
    CONTROLLER_REFUSED,   /* For good; `err` says why. */
} controller_admission;

controller_admission controller_register(controller *c, const controller_applicant *applicant,
                                         tm_error *err);
void controller_register_dedicated(controller *c, int32_t node);

/* How many voters may be brokers that have not registered yet. */
int32_t controller_expected_brokers(const controller *c);
/* Whether brokers that are no voters may be about to register. */
bool controller_is_growing(const controller *c);
/* Whether a broker that has just registered is about to be unfenced. */
bool controller_has_starting_broker(const controller *c);

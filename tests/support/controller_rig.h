/* The controller's decisions with no loop or quorum: each entry commits at once, by way of its
 * encoded form. Brokers have ids from 1 to RIG_BROKERS_MAX - 1. */
#pragma once

#include "controller/elections.h"
#include "controller/liveness.h"
#include "controller/open_call.h"
#include "controller/registration.h"
#include "support/rng.h"
#include "wire/gen/create_topics.h"
#include "wire/wire.h"

enum { RIG_BROKERS_MAX = 16 };

typedef struct {
    config_server *config;
    const meta_image *committed;
    controller *c;
    controller_journal journal;
    int64_t now_ms;
    rng random;
    bool beating[RIG_BROKERS_MAX];
    controller_report reports[RIG_BROKERS_MAX];
    const char *racks[RIG_BROKERS_MAX];
    tm_buf log; /* Every line logged. */
    tm_arena arena;
} rig;

/* Voters 1 to `voters`, of which the first `running` have joined as brokers. `setting` is NULL or
 * "name=value". */
rig *rig_new(int32_t voters, int32_t running, const char *setting);
void rig_free(rig *r);
void rig_replace_controller(rig *r);

void rig_decide(rig *r);               /* And commits. */
void rig_run(rig *r, int64_t span_ms); /* Deciding every 10 ms, with heartbeats. */
bool rig_logged(const rig *r, const char *text);

controller_applicant rig_applicant(rig *r, int32_t id); /* A new, unclean process. */
void rig_start(rig *r, int32_t id, bool clean);         /* Registers it, and unfences it. */
void rig_kill(rig *r, int32_t id);                      /* And fences it. */
const meta_broker *rig_broker(const rig *r, int32_t id);

/* Partition 0 of a new topic on brokers 1 to `factor`. `config` may be NULL. */
controller_partition_id rig_partition_new(rig *r, const char *name, int32_t factor,
                                          const wire_create_topics_request_config *config);
const meta_partition *rig_partition(const rig *r, controller_partition_id id);
meta_proposal rig_proposal(const rig *r,
                           controller_partition_id id); /* One that changes nothing. */
void rig_propose(rig *r, controller_partition_id id, meta_proposal proposal); /* As its leader. */
void rig_answer(rig *r, controller_partition_id id, int32_t broker, int32_t epoch, int64_t offset);

/* A call with a timeout of 5 s, in the newest version. */
controller_call *rig_call(rig *r, const wire_api *api, const void *request);
/* Runs it once. If that decides it, frees it and returns its response, which lives in the rig. */
void *rig_try(rig *r, const wire_api *api, controller_call *call);
void *rig_finish(rig *r, const wire_api *api, controller_call *call); /* Lets time pass. */
wire_create_topics_response_topic rig_create(rig *r, wire_create_topics_request_topic topic);

/* Settings for node `id`, with voters 1 to `voters`. Node n listens on host "n<n>". */
config_server *rig_config(int32_t id, const char *roles, int32_t voters, const char *setting);
int32_t rig_differences(const meta_image *a, const meta_image *b);

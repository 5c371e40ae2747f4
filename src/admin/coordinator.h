/* Requests to the broker that coordinates a group, or to every coordinator. */
#pragma once

#include "admin/client.h"

#define ADMIN_OFFSETS_TOPIC "__consumer_offsets"

/* The first question about any group makes the cluster create the offsets topic. */
TM_MUST_USE tm_rc admin_coordinator_find(admin_client *admin, const char *group, admin_broker *out,
                                         tm_error *err);
/* Repeats the call, which must be safe to repeat, until `code_of` gives an answer that is final. */
TM_MUST_USE tm_rc admin_coordinator_ask(admin_client *admin, const char *group, admin_call *call,
                                        int (*code_of)(const void *response), int *code,
                                        tm_error *err);

/* The topic whose leaders are the coordinators. Sets *out to NULL if it was never needed. */
TM_MUST_USE tm_rc admin_coordinators_topic(admin_client *admin, const char *name,
                                           const wire_metadata_response_topic **out, tm_error *err);
/* A copy of the call for each of them, with no deadline yet. Sets *missing if one is absent. */
admin_exchange admin_coordinators_plan(admin_client *admin,
                                       const wire_metadata_response_topic *topic, admin_call call,
                                       const char **missing);

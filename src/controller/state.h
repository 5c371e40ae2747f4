/* What a controller knows during one spell of leadership. The decisions in this folder are pure:
 * they change only this, and their changes to `image` become the next entry of the metadata log. If
 * that entry does not commit, the whole controller is thrown away, so nothing is ever undone. */
#pragma once

#include "base/memory.h"
#include "config/server.h"
#include "controller/journal.h"
#include "meta/edit.h"

typedef struct {
    tm_uuid topic;
    int32_t index;
} controller_partition_id;

typedef struct {
    const config_server *config; /* With the changes that the image holds. */
    const config_server *file_config;
    config_server live_config;
    meta_image *image; /* The draft: the committed image and what has been decided since. */
    controller_notes notes;
    int32_t voters[CONFIG_VOTERS_MAX], voter_count; /* Their ids. Kept current by the owner. */

    uint64_t (*random)(void *context); /* For topic ids. Set by the owner. */
    void *random_context;

    int64_t now_ms;
    int64_t running_ms; /* A clock that all but stands still while the process does (R34). */

    struct controller_pulse *pulses; /* liveness.c */
    int64_t last_joined_ms;          /* When a broker last registered for the first time. */

    struct controller_election *elections; /* elections.c */
    int64_t elections_due_ms;              /* When one may have become decidable. */

    struct controller_hand_over *hand_overs; /* rebalance.c */
    int64_t hand_overs_due_ms, rebalance_due_ms;
    int32_t unpreferred_count; /* Partitions that their first replica does not lead. */

    struct controller_load *loads; /* placement.c */
} controller;

controller *controller_new(const config_server *config, const meta_image *committed,
                           tm_uuid cluster_id, int64_t now_ms);
void controller_free(controller *c);

/* Call it before each event, and at least every 100 ms. */
void controller_advance(controller *c, int64_t now_ms);
/* What was decided is now `committed`: passes its notes on, and starts the next draft. */
void controller_committed(controller *c, const meta_image *committed, controller_journal *journal);

/* NULL if there is no such partition. It lives until the image next changes. */
const meta_partition *controller_partition(const controller *c, controller_partition_id id);
/* Stores the state under the next partition epoch, ending its reassignment if that is done. */
void controller_change_partition(controller *c, controller_partition_id id, meta_partition next);
/* Takes a new topic, or one with more partitions or other configs. */
void controller_put_topic(controller *c, meta_topic *topic);
/* Replaces what is set for the broker, or for META_EVERY_BROKER. */
void controller_put_settings(controller *c, int32_t broker, config_pairs pairs);
void controller_remove_topic(controller *c, const meta_topic *topic);

typedef void controller_visit(controller *c, controller_partition_id id,
                              const meta_partition *partition, const void *argument);
/* Visits each partition as it was at the call, so `visit` may change them. */
void controller_each_partition(controller *c, controller_visit *visit, const void *argument);

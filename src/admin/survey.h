/* The state of a topic's partitions, from their leaders and, where they cannot say, the other
 * replicas. It takes two seconds at most, whoever is frozen or dead. */
#pragma once

#include "admin/client.h"
#include "replica/progress.h"

typedef enum {
    ADMIN_PARTITION_SERVED,  /* Its leader answered. */
    ADMIN_PARTITION_SILENT,  /* It has a leader, which did not. */
    ADMIN_PARTITION_OFFLINE, /* It has none. */
} admin_partition_status;

typedef struct {
    int32_t *ids;
    int32_t count;
} admin_ids;

int32_t admin_ids_find(admin_ids list, int32_t id); /* Its place, or -1. */

/* An offset is -1 if nobody could say. */
typedef struct {
    int32_t index, leader, leader_epoch;
    admin_partition_status status;
    admin_ids replicas, isr, osr;
    admin_ids leaving; /* Of the ISR: those that the leader no longer counts. */
    admin_ids awaited; /* The brokers whose return would bring an offline partition back. */
    int64_t log_start_offset, high_watermark, last_stable_offset;
    int32_t open_transactions;    /* Or -1. */
    int64_t *log_end_offsets;     /* Of `replicas`. */
    replica_diagnosis *diagnoses; /* Of `replicas`, by the leader. */
    int32_t min_insync_replicas;  /* As the leader applies it, or -1. */
    const char *silence;          /* Why the leader gave no answer. */
} admin_partition;

typedef struct {
    const wire_metadata_response_topic *topic;
    admin_partition *partitions;
    int32_t count;
} admin_survey;

TM_MUST_USE tm_rc admin_survey_topic(admin_client *admin, const char *name, admin_survey *out,
                                     tm_error *err);

/* The same, but `partitions` has only that one. */
TM_MUST_USE tm_rc admin_survey_partition(admin_client *admin, const char *name, int32_t index,
                                         admin_survey *out, tm_error *err);

/* What keeps a partition from serving, as a sentence without its full stop, or NULL. */
const char *admin_partition_trouble(const admin_partition *partition, tm_arena *arena);
/* The same for replicas that have failed but are still in the ISR, as with no controller. */
const char *admin_partition_leaving(const admin_partition *partition, tm_arena *arena);
/* Looks afresh for why a topic does not serve: one partition, or any if that is negative. A
 * partition with fewer than `needed` replicas in sync counts. NULL if nothing is found. */
const char *admin_find_trouble(const admin_client *admin, const char *topic, int32_t partition,
                               int32_t needed);

/* The whole cluster at one moment: its nodes, and where each partition lies. */
#pragma once

#include "admin/survey.h"
#include "wire/protocol.h"

typedef enum {
    ADMIN_NODE_UP,
    ADMIN_NODE_DISK_FULL,
    ADMIN_NODE_SILENT, /* The cluster counts it as live, but it did not answer. */
    ADMIN_NODE_DOWN,
} admin_node_state;

/* A figure is -1 if the node did not give it. */
typedef struct {
    int32_t id;
    admin_node_state state;
    const char *address, *rack; /* Either may be NULL. */
    bool is_broker;
    bool is_registered; /* Replicas can outlive a broker's registration. */
    bool is_cordoned;   /* It is to get no new replica. */
    bool has_seat;      /* In the metadata quorum. */
    bool is_voter;      /* Its seat counts: one that is catching up does not. */
    bool is_voting;     /* And the controller hears from it. */
    int32_t replicas, leaders;
    int64_t size_bytes, disk_free_bytes;
    wire_protocol_range protocol; /* That it speaks. */
} admin_node;

typedef struct {
    tm_str topic;
    int32_t index, leader;
    admin_ids replicas, isr;
    bool is_moving;
    admin_ids adding;
    admin_ids target; /* The replicas once it has moved, the preferred leader first. */
    int32_t needed;   /* In sync for acks=all to succeed, or -1 if no leader said. */
} admin_placement;

typedef struct {
    admin_node *nodes; /* In order of id. */
    size_t node_count;
    admin_placement *partitions; /* In order of topic and number. */
    size_t partition_count, topic_count;
    /* -1 if none answered. Voters and moves are then unknown. */
    int32_t controller;
    int16_t protocol_version; /* That the cluster uses, or -1. */
} admin_layout;

/* Nodes that have not answered after `wait_ms` are silent. */
TM_MUST_USE tm_rc admin_layout_read(admin_client *admin, int64_t wait_ms, admin_layout *out,
                                    tm_error *err);

/* Or NULL. */
admin_node *admin_layout_node(const admin_layout *layout, int32_t id);
admin_placement *admin_layout_partition(const admin_layout *layout, tm_str topic, int32_t index);
/* Fails with the ids that there are. */
TM_MUST_USE tm_rc admin_layout_find(const admin_layout *layout, int32_t id, tm_arena *arena,
                                    admin_node **out, tm_error *err);

static inline bool admin_node_runs(const admin_node *node) {
    return node != NULL && (node->state == ADMIN_NODE_UP || node->state == ADMIN_NODE_DISK_FULL);
}

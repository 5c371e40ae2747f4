/* What a world is made of: its nodes, their settings, its topics and its timings. A seed draws one;
 * a scenario writes its own. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"

enum { SIM_MS = 1000, SIM_SECOND = 1000 * SIM_MS }; /* The world counts microseconds. */
/* A node's id is also its host. Clients share the host after the last. */
enum { SIM_NO_HOST = -1, SIM_NODES_MAX = 8, SIM_CLIENT_HOST = SIM_NODES_MAX, SIM_HOSTS };
enum { SIM_SETTINGS_MAX = 32, SIM_TOPICS_MAX = 4 };

typedef struct {
    const char *items[SIM_SETTINGS_MAX]; /* Each is "name=value". */
    size_t count;
} sim_settings;

typedef struct {
    const char *name;
    int32_t partitions, replication_factor;
    bool in_broker_order; /* Replicas are 0, 1, 2 and so on, and not the controller's choice. */
    bool is_idle;         /* Nobody writes to it or reads it. */
    int32_t min_insync;   /* Also among the settings. */
    sim_settings settings;
} sim_topic_plan;

typedef struct {
    uint64_t seed;
    /* Brokers are the first nodes and voters the last. Where they overlap, a node is both. */
    int node_count, broker_count, voter_count;
    sim_settings settings; /* Of every node. */
    bool flushes_before_ack[SIM_NODES_MAX];
    sim_topic_plan topics[SIM_TOPICS_MAX];
    int topic_count;

    int64_t network_us, disk_us, turn_us; /* The usual delay of a packet, a job and a wake-up. */
    int hiccups_per_1024;                 /* How many of those take far longer, */
    int64_t hiccup_us_max;                /* and how long. */
    size_t window_bytes;                  /* What a connection holds before its sender waits. */
    int snapshot_entries;
    int64_t session_us; /* broker.session.timeout.ms */
    int64_t faults_us;  /* How long faults go on. */
    tm_arena text;

    /* For tests/fuzz. */
    bool is_fuzzed; /* A failure aborts, which has the fuzzer keep its input. */
    bool peers_lie; /* So a node may give up, or dial a host that does not exist. */
    void (*on_peer_frame)(tm_buf *frame); /* As it reaches one node from another. */
} sim_plan;

void sim_plan_draw(sim_plan *plan, uint64_t seed);
void sim_plan_set(sim_plan *plan, sim_settings *settings, const char *format, ...) TM_PRINTF(3, 4);
void sim_plan_trace(const sim_plan *plan);
void sim_plan_free(sim_plan *plan);

static inline bool sim_plan_votes(const sim_plan *plan, int id) {
    return id >= plan->node_count - plan->voter_count && id < plan->node_count;
}

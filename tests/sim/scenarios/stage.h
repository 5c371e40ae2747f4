/* The words that scenarios are written in. There is one partition, with replicas A, B and C, all in
 * the ISR, and A leads epoch 0. Each election takes two epochs. Followers fetch one batch at a
 * time. */
#pragma once

#include "sim/check/check.h"
#include "sim/check/history.h"
#include "sim/clients/requests.h"
#include "sim/scenarios/scenario.h"
#include "sim/world/network.h"

enum { A, B, C, D, E, NOBODY = META_NO_BROKER, ALL = -1 };

/* Zero means: three replicas, min.insync.replicas 2, CP, and one dedicated controller. */
typedef struct {
    int replicas, spare_brokers, min_insync;
    bool available_first, flush_before_ack, combined;
    bool has_group; /* Members may be started; see clients/member.h. */
    /* Otherwise sessions last 10 s, so that only the script fences a broker. */
    bool default_timeouts;
    const char *broker_setting, *topic_setting; /* Several have spaces between them. */
} stage_options;

/* A second call ends the first stage, for a scenario that has two versions. */
#define STAGE(...) stage_begin((stage_options){__VA_ARGS__})
void stage_begin(stage_options options);
void stage_end(void);
/* Ends every fault, starts every node, and waits until the replicas are identical (I10). */
void settle(void);

/* ---- Expectations ---- */

#define EXPECT(condition) SIM_REQUIRE(condition, "script", "line %d: %s", __LINE__, #condition)
/* Stops at the very step that makes it true. */
#define WITHIN(ms, condition)                                                                      \
    for (int64_t limit_us = sim.now_us + (int64_t)(ms)*SIM_MS; !(condition);)                      \
    SIM_REQUIRE(sim_step(limit_us), "script", "line %d: never %s", __LINE__, #condition)
#define UNTIL(condition) WITHIN(8000, condition)
#define STAYS(ms, condition)                                                                       \
    for (int64_t limit_us = sim.now_us + (int64_t)(ms)*SIM_MS; sim_step(limit_us);)                \
    SIM_REQUIRE(condition, "script", "line %d: no longer %s", __LINE__, #condition)

/* ---- What is so ---- */

const sim_partition *partition(void);
int leader(void);                 /* As committed, like the next two. */
bool isr_is(const char *members); /* Such as "AC". */
bool elr_is(const char *members);
bool leads(int id); /* It has taken up the committed epoch. */
bool is_fenced(int id);
bool has_current_metadata(int id);
int64_t leo(int id);
int64_t hw(int id);
int64_t log_start(int id);
int64_t ticket_at(int id, int64_t offset); /* Which write its log holds there, or -1. */

/* ---- Faults ---- */

int controller_node(void);
void kill_node(int id);
void lose_data(int id, sim_crash crash); /* Killed first, so that its peers notice at once. */
void stop_node(int id);                  /* Waits until it has stopped. */
void start_node(int id);                 /* Waits until it is ready. */
void write_back(int id);                 /* Its kernel syncs everything. */
/* While held, a replica hears nothing from any leader. What it says still arrives. */
void hold(int id);
void release(int id);
void copy_until(int id, int64_t end); /* Releases it, and holds it again at that LEO. */
/* Its link to the controller carries nothing, in either direction. */
void mute(int id);
void unmute(int id);
/* Has the controller fence a running broker, which does not hear of it until it is restored. */
void fence(int id);
void restore(int id);

/* ---- Clients ---- */

/* A write, which lasts as long as the stage. */
typedef struct {
    sim_write write;
    bool answered;
    wire_error error;
    int64_t offset;
} attempt;

attempt *send_write(int id, sim_write write);
void send_in_order(int id, const sim_write *writes, size_t count,
                   attempt **out);      /* On one connection. */
attempt *produce(int id, int16_t acks); /* One record. */
attempt *produce_idempotent(int id, int16_t acks);
attempt *retry(int id, const attempt *earlier);
wire_error outcome(const attempt *a); /* Waits for the answer. */
/* Each writes single records to the leader, and waits for each answer. */
void commit(int count); /* acks=all */
void append(int count); /* acks=1 */
void use_acks_2(void);  /* One record, and waits until all have it and q is 2. */

/* Writes to the committed leader at this pace until it is stopped. */
void begin_load(int16_t acks, int64_t pace_us);
/* Waits for every answer. Returns the writes in order. */
attempt *const *end_load(size_t *count);

int64_t readable(void); /* How many records a consumer gets from the start. */
wire_error latest_offset(int64_t *offset);
wire_error metadata_error(int id);
wire_error delete_records(int64_t end);   /* Waits half a second for the followers. */
wire_error reassign(const char *brokers); /* Such as "ABD", or NULL to cancel. */
void elect_preferred(void);

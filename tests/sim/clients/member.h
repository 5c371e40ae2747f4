/* One process that is a member of the group, from its start to its end. It has one request open at
 * a time: it keeps its place, commits offsets for its partitions, and reads them back. */
#pragma once

#include "sim/check/groups.h"
#include "sim/clients/client.h"

typedef enum { SIM_EAGER, SIM_COOPERATIVE, SIM_CONSUMER } sim_protocol;

typedef struct {
    sim_protocol protocol;
    const char *instance_id; /* Of a static member. */
    const char *assignor;    /* With SIM_CONSUMER; NULL for the broker's choice. */
    bool by_regex;
} sim_member_options;

typedef struct {
    sim_member_options options;
    int number; /* As the checker knows it. */
    enum { SIM_MEMBER_RUNS, SIM_MEMBER_LEAVES, SIM_MEMBER_ENDED } life;
    int64_t paused_until_us; /* It sends nothing until then. */
    int64_t commits, joins;
    int64_t commit_limit; /* It commits until it has this many acknowledged. */
    int64_t confirmed_us, committed_us, read_us; /* When the last success of each kind was sent. */

    sim_client *client;
    int coordinator; /* SIM_NO_HOST if unknown. */
    bool busy;
    bool must_read; /* From a coordinator that it has just found. */
    sim_group_request request;
    int64_t offset; /* Of the commit under way. */
    tm_timer tick;

    char id[96];
    int32_t epoch;
    bool has_assignment; /* For its present epoch. */
    bool must_rejoin;
    bool is_unsure; /* It may have missed an answer. */
    /* It has yet to let go of what is held and not assigned. */
    sim_share held, assigned, reported;
} sim_member;

void sim_members_plan(sim_plan *plan); /* Adds the group's topic, and the settings it relies on. */
sim_member *sim_member_start(sim_member_options options);
void sim_member_leave(sim_member *m);  /* Lets go, tells the coordinator, and ends. */
void sim_member_commit(sim_member *m); /* Now. It has partitions, and no open request. */
void sim_member_kill(sim_member *m);
/* Whether those that run own every partition between them, as confirmed since then. */
bool sim_members_have_settled(int64_t since_us);
void sim_members_end(void);

/* ---- For the two protocols ---- */

typedef struct {
    void (*keep_place)(sim_member *m);
    void (*leave)(sim_member *m);
} sim_membership;

extern const sim_membership sim_classic_membership, sim_consumer_membership;

/* A request that says what the member holds must not be overtaken by a later one, so the member
 * waits for it as long as real clients do. */
enum { SIM_MEMBER_PATIENT_US = 30 * SIM_SECOND, SIM_MEMBER_HASTY_US = 300 * SIM_MS };

/* Fills in the broker and the context. */
void sim_member_send(sim_member *m, sim_call call);
/* Ends the open request. True if the member still runs and the coordinator itself has answered. */
bool sim_member_answered(sim_member *m, const char *api, wire_error error);
void sim_member_hold(sim_member *m, sim_share share);
void sim_member_confirm(sim_member *m); /* Unless it has something to let go of. */
void sim_member_lose_place(sim_member *m, wire_error error);
void sim_member_set_id(sim_member *m, tm_str id);
/* `indexes` has room for every partition. Returns how many there are. */
int32_t sim_share_to_list(sim_share share, int32_t *indexes);
sim_share sim_share_of_list(const int32_t *indexes, int32_t count);

#define SIM_ERROR_IN(answer)                                                                       \
    ((answer) != NULL ? (wire_error)(answer)->error_code : WIRE_NETWORK_EXCEPTION)

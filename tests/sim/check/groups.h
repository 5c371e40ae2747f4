/* Compares what the members of one consumer group are told: I11, I12 and I13.
 *
 * A member that is cut off goes on believing in its partitions, so belief alone is no ownership.
 * It owns them for one session from each request that the rightful coordinator has confirmed. */
#pragma once

#include "sim/check/history.h"
#include "wire/errors.h"

#define SIM_GROUP "g"
#define SIM_GROUP_TOPIC "shared"

enum { SIM_GROUP_PARTITIONS = 4, SIM_GROUP_SESSION_MS = 1000 };

typedef unsigned sim_share; /* A bit for each partition. */
#define SIM_EVERY_PARTITION ((1U << SIM_GROUP_PARTITIONS) - 1)

typedef struct {
    int64_t sent_us;
    bool rightful; /* Its broker then led the newest epoch of the group's partition. */
} sim_group_request;

const sim_partition *sim_groups_partition(void); /* Of __consumer_offsets; NULL until it exists. */
sim_group_request sim_groups_request_to(int broker);

int sim_groups_new_member(void);
void sim_groups_holds(int member, sim_share share);
/* The answer asked nothing of the member. */
void sim_groups_confirmed(int member, sim_group_request request);
void sim_groups_unknown(int member, sim_group_request request); /* It got UNKNOWN_MEMBER_ID. */
void sim_groups_gone(int member);                               /* It has given up its place. */
sim_share sim_groups_owned_by(int member);

/* Returns the offset to commit, which no other commit has. */
int64_t sim_groups_new_commit(int member, int32_t partition);
void sim_groups_commit_accepted(int64_t offset);
void sim_groups_commit_refused(int64_t offset);
void sim_groups_offset_read(sim_group_request request, int32_t partition, int64_t offset);

void sim_groups_end(void);

/* Consumer groups, of either protocol, with their members, offsets and lag. */
#pragma once

#include "admin/offsets.h"

typedef struct {
    tm_str id, instance_id, client_id, host;
    int32_t partition_count;
} admin_member;

/* A partition that the group has an offset for, or that a member is assigned. */
typedef struct {
    admin_span span;            /* First, so that admin_span_compare orders these too. */
    int64_t committed;          /* Or -1. */
    const admin_member *member; /* Or NULL. */
} admin_share;

typedef struct {
    tm_str name, state, protocol_type, assignor;
    bool is_classic;
    bool exists;
    const char *denial; /* Why the ACLs hide it, or NULL. Only its name is then known. */
    int32_t coordinator;
    admin_member *members;
    int32_t member_count;
    admin_share *shares; /* In order. The spans' offsets are -1 until admin_groups_measure. */
    size_t share_count;
} admin_group;

typedef struct {
    admin_group *items; /* In order of name. */
    size_t count;
    const char *missing; /* Why there may be more, or NULL. */
    const char *denied;  /* Such a reason that asking again would not change. */
} admin_groups;

/* It waits only briefly for a coordinator that is silent. */
TM_MUST_USE tm_rc admin_groups_read(admin_client *admin, admin_groups *out, tm_error *err);
/* Only those that one broker coordinates. */
admin_groups admin_groups_read_at(admin_client *admin, admin_broker coordinator);
/* One that does not exist is no failure here. */
TM_MUST_USE tm_rc admin_group_read(admin_client *admin, const char *name, admin_group *out,
                                   tm_error *err);
/* Finds where the groups' partitions end, as far as their leaders answer promptly. */
void admin_groups_measure(admin_client *admin, admin_group *groups, size_t count);
tm_rc admin_no_such_group(admin_client *admin, const char *name, tm_error *err);

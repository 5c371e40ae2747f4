/* The limits on groups that are not settings. */
#pragma once

/* Each bounds a part of a group's records, so that together they bound its largest batch. */
#define GROUP_MEMBER_BYTES_MAX (16 << 20)     /* Ids, subscriptions and protocols of all members. */
#define GROUP_ASSIGNMENT_BYTES_MAX (16 << 20) /* What a classic leader hands out. */
#define GROUP_PROTOCOLS_MAX 64                /* Offered by one classic member. */
#define GROUP_COMMIT_BYTES_MAX (16 << 20)     /* The offsets of one request, with their keys. */

#define GROUP_ANSWER_BYTES_MAX (100 << 20) /* To a request that names many partitions. */

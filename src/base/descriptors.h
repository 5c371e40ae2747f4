/* How the process shares out its limit on open files, so that clients cannot take the descriptors
 * that the logs, the other nodes and the metadata quorum need. */
#pragma once

#include "base/core.h"

typedef struct {
    int limit;
    int files;      /* Kept open for the logs; others are reopened on demand. */
    int clients;    /* Their connections. */
    int newcomers;  /* Of each kind of connection that has yet to show that it is a node's. */
    int first_kept; /* No accepted socket or cached file stays at or above this number. */
} tm_descriptor_shares;

/* Fills the place of a closed standard stream, where it still fails. Otherwise the log could be
 * written into a data file, and libuv would abort when it closes such a number. */
void tm_descriptors_hold_standard(void);
/* Raises the limit as far as is allowed, and shares it out. Before other threads start. */
void tm_descriptors_plan(void);
/* Without a plan, as in the commands and the simulator, nothing is scarce. */
const tm_descriptor_shares *tm_descriptors(void);
/* Whether this many could be opened now. */
bool tm_descriptors_are_free(int count);

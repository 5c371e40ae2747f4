/* Runs many seeds, in one process for each core. */
#pragma once

#include "sim/world/world.h"

typedef struct {
    uint64_t first, count;
    int jobs;
    int failures_max; /* It stops after this many. */
    /* Also fails unless some seeds replay exactly, and every kind of moment has come up. */
    bool audits;
} sim_search;

/* Prints each failure and a summary. Returns how many failures there were. */
int sim_search_run(const sim_search *search);
/* Says why a process that ran this seed or scenario ended, unless it has said so itself. */
void sim_report_exit(const char *label, int status);
/* Ends the process if one seed or scenario takes absurdly long, as it does in a deadlock. */
void sim_arm_watchdog(void);

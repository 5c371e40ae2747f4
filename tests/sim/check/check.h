/* The invariants I1 to I10, checked as the world runs. The checker reads each node's logs after
 * each of its steps and each metadata entry as it commits. A breach ends the process. */
#pragma once

#include "meta/image.h"
#include "sim/world/machine.h"

typedef enum { SIM_EXIT_NONE, SIM_EXIT_CLEAN, SIM_EXIT_CRASHED } sim_exit;

/* For the world. */
void sim_check_begin(void);
void sim_check_end(void);
void sim_check_node(int id);
void sim_check_entry(tm_bytes entry);
/* How the process ended, if one ran, and what became of the disk. */
void sim_check_exit(int id, sim_exit how, sim_crash crash);

/* The committed metadata, which no node may know yet. */
const meta_image *sim_check_image(void);
/* An operator has asked for unclean elections in this topic. */
void sim_check_allow_unclean(const char *topic);

/* What still keeps the cluster from the state that I10 asks for, or NULL. */
const char *sim_check_unsettled(void);
/* Reads every log again from its start. */
void sim_check_all_logs(void);

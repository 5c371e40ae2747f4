/* A model of quorum/quorum.h. It keeps one committed log and sends no messages, but obeys the
 * network's cuts, and shows each voter all that the interface allows: late commits, entries of
 * unknown outcome, a leadership that ended long ago, and snapshots. */
#pragma once

#include "quorum/quorum.h"
#include "sim/world/loop.h"

void sim_quorum_begin(void);
void sim_quorum_end(void);

quorum *sim_quorum_attach(int id, sim_loop *control);
void sim_quorum_detach(int id);

int sim_quorum_leader(void); /* The one that can commit, or SIM_NO_HOST. */
/* An election for no reason. It does nothing unless that voter can reach a majority. */
void sim_quorum_elect(int id);
void sim_quorum_refuse_entries(bool refusing); /* As when the voters' disks are full. */
/* Makes a stopped voter forget its log and vote, unless the others would then be no majority. */
void sim_quorum_wipe(int id);

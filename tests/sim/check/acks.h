/* Sees each acknowledgement at the moment that a leader gives it, and checks who held it (I7). The
 * linker routes partition_answer_writes through here, so the server needs no hook. */
#pragma once

/* Judges those of this step, once the node's logs have been read. */
void sim_acks_check(int id);
void sim_acks_end(void);

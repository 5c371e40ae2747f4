/* A seed's faults. Each seed uses a few kinds heavily rather than all kinds lightly. Some strike at
 * random times, and some lie in wait for a moment such as an election or an early acknowledgement.
 */
#pragma once

void sim_faults_begin(void);
/* Undoes every fault and sets sim.calm. Nodes that are down, or go down, are started again. */
void sim_faults_calm(void);
void sim_faults_end(void);

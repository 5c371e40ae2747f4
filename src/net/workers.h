/* The threads that run the tm_jobs of any number of loops. Urgent jobs have threads of their own,
 * so they never wait behind long ones. Threads start when they are first needed. */
#pragma once

#include "base/loop.h"

typedef struct net_workers net_workers;

net_workers *net_workers_new(int threads_max, int urgent_threads_max);
/* Runs the job's work, then posts its `done` to `loop`. Safe on any thread. A job lives inside its
 * owner, so the queue is bounded by the owners. */
void net_workers_submit(net_workers *workers, tm_loop *loop, tm_job *job);
/* The same for a name look-up. Look-ups have threads of their own too, since they can hang. */
void net_workers_submit_lookup(net_workers *workers, tm_loop *loop, tm_job *job);
/* And for a read from the disk, which must delay no sync and wait for no compaction. */
void net_workers_submit_read(net_workers *workers, tm_loop *loop, tm_job *job);
/* And for a step of a TLS handshake. Those that are not urgent get half of the cores at most. */
void net_workers_submit_handshake(net_workers *workers, tm_loop *loop, tm_job *job);
/* Waits for the jobs that are running; those still queued never run. Call it once the loops have
 * stopped, and before the jobs' owners and the loops are freed. */
void net_workers_free(net_workers *workers);

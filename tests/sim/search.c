#include "sim/search.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sim/seed.h"

enum { JOBS_MAX = 256, WATCHDOG_SECONDS = 120, REPLAY_EVERY = 16, REPORT_EVERY = 10000 };

typedef struct {
    pid_t pid;
    uint64_t seed; /* The one that it is running. */
    uint64_t clean;
    sim_totals sum;
} worker;

/* Shared between the processes. */
typedef struct {
    _Atomic uint64_t taken;
    atomic_bool stop;
    worker workers[JOBS_MAX];
} board;

static board *shared;

void sim_arm_watchdog(void) {
    alarm(WATCHDOG_SECONDS);
}

void sim_report_exit(const char *label, int status) {
    if (WIFSIGNALED(status)) {
        printf("FAILED %s: crash: %s\n", label, strsignal(WTERMSIG(status)));
    } else if (WEXITSTATUS(status) != SIM_EXIT_BROKEN_RULE) {
        printf("FAILED %s: crash: exit status %d\n", label, WEXITSTATUS(status));
    }
}

static void add(sim_totals *sum, const sim_totals *more) {
    sum->steps += more->steps;
    sum->elapsed_us += more->elapsed_us;
    for (int moment = 0; moment < SIM_MOMENT_COUNT; moment++)
        sum->moments[moment] += more->moments[moment];
}

static _Noreturn void work(const sim_search *search, worker *self) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (uint64_t at; !shared->stop && (at = shared->taken++) < search->count;) {
        self->seed = search->first + at;
        sim_arm_watchdog();
        sim_totals totals = sim_run_seed(self->seed);
        if (search->audits && at % REPLAY_EVERY == 0)
            SIM_REQUIRE(sim_run_seed(self->seed).digest == totals.digest, "replay",
                        "a second run went differently");
        add(&self->sum, &totals);
        self->clean++;
        if (at > 0 && at % REPORT_EVERY == 0) printf("at seed %" PRIu64 "\n", self->seed);
    }
    exit(0);
}

static void spawn(const sim_search *search, worker *w) {
    pid_t pid = fork();
    if (pid < 0) sim_fail("search", "could not start a process: %s", strerror(errno));
    if (pid == 0) work(search, w);
    w->pid = pid;
}

static int summarize(const sim_search *search, int failures) {
    sim_totals sum = {0};
    uint64_t clean = 0;
    TM_EACH (w, shared->workers, JOBS_MAX) {
        add(&sum, &w->sum);
        clean += w->clean;
    }
    for (sim_moment moment = 0; moment < SIM_MOMENT_COUNT && failures == 0; moment++)
        printf("%12" PRId64 " %s\n", sum.moments[moment], sim_moment_text(moment));
    for (sim_moment moment = 0; moment < SIM_MOMENT_COUNT && search->audits && failures == 0;
         moment++) {
        if (sum.moments[moment] > 0) continue;
        printf("FAILED: these seeds reach no %s\n", sim_moment_text(moment));
        failures++;
    }
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    printf("%" PRIu64 " seeds clean from %" PRIu64 ", %d failed: %" PRId64
           " steps, %.1f simulated hours, %ld s of CPU\n",
           clean, search->first, failures, sum.steps, (double)sum.elapsed_us / SIM_SECOND / 3600,
           usage.ru_utime.tv_sec + usage.ru_stime.tv_sec);
    return failures;
}

static void on_interrupt(int number TM_UNUSED) {
    shared->stop = true;
}

int sim_search_run(const sim_search *search) {
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    TM_ASSERT(shared != MAP_FAILED);
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt, .sa_flags = SA_RESTART},
              NULL);
    TM_EACH (w, shared->workers, tm_min(search->jobs, JOBS_MAX)) spawn(search, w);

    int failures = 0, status = 0;
    for (pid_t pid; (pid = wait(&status)) > 0;) {
        if (status == 0) continue;
        worker *w = shared->workers;
        while (w->pid != pid) w++;
        (void)snprintf(sim_label, sizeof sim_label, "seed %" PRIu64, w->seed);
        sim_report_exit(sim_label, status);
        if (++failures >= search->failures_max) shared->stop = true;
        if (!shared->stop) spawn(search, w);
    }
    return summarize(search, failures);
}

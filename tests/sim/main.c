#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <unistd.h>

#include "sim/scenarios/scenario.h"
#include "sim/search.h"
#include "sim/seed.h"

static const char usage[] =
    "Usage: sim seed N [--frames]        Replay one seed, with a trace\n"
    "       sim scenario NAME [--frames] Run one scenario, such as S7 or figure-8, with a trace\n"
    "       sim scenarios [NAME...]      Run these scenarios, or all\n"
    "       sim search [OPTION...]       Run seeds until one fails, or until Ctrl-C\n"
    "         --from N      the first seed (1)\n"
    "         --count N     how many (no limit)\n"
    "         --jobs N      processes (one for each core)\n"
    "         --failures N  stop after this many (1)\n"
    "         --audit       also require exact replays, and that every counter is above zero\n";

static _Noreturn void refuse(const char *problem, const char *text) {
    (void)fprintf(stderr, "sim: %s: %s\n%s", problem, text, usage);
    exit(2);
}

static uint64_t number(const char *text, uint64_t least, uint64_t most) {
    char *end = NULL;
    errno = 0;
    uint64_t value = strtoull(text, &end, 10);
    if (*text < '0' || *text > '9' || *end != '\0' || errno != 0 || value < least || value > most)
        refuse("not a number in range", text);
    return value;
}

static int search(int argc, char **argv) {
    static const struct option options[] = {
        {"from", required_argument, NULL, 'f'}, {"count", required_argument, NULL, 'c'},
        {"jobs", required_argument, NULL, 'j'}, {"failures", required_argument, NULL, 'x'},
        {"audit", no_argument, NULL, 'a'},      {0},
    };
    sim_search s = {.first = 1,
                    .count = INT64_MAX,
                    .jobs = (int)sysconf(_SC_NPROCESSORS_ONLN),
                    .failures_max = 1};
    for (int option; (option = getopt_long(argc, argv, ":", options, NULL)) != -1;) {
        switch (option) {
        case 'f': s.first = number(optarg, 0, INT64_MAX); break;
        case 'c': s.count = number(optarg, 1, INT64_MAX); break;
        case 'j': s.jobs = (int)number(optarg, 1, 256); break;
        case 'x': s.failures_max = (int)number(optarg, 1, INT32_MAX); break;
        case 'a': s.audits = true; break;
        default: refuse("unknown or incomplete option", argv[optind - 1]);
        }
    }
    if (optind < argc) refuse("unexpected argument", argv[optind]);
    if (sim_search_run(&s) == 0) return 0;
    printf("Replay a seed with: sim seed N\n");
    return 1;
}

static const sim_scenario *scenario_named(const char *name) {
    const sim_scenario *scenario = sim_scenario_find(name);
    if (scenario == NULL) refuse("no such scenario", name);
    return scenario;
}

static int run_scenarios(int count, char **names) {
    int failures = count == 0 ? sim_scenarios_run_all() : 0;
    TM_EACH (name, names, count) failures += !sim_scenario_run_apart(scenario_named(*name));
    return failures > 0;
}

static int trace_one(int argc, char **argv) {
    if (argc < 2) refuse("missing argument after", argv[0]);
    if (argc > 3 || (argc == 3 && strcmp(argv[2], "--frames") != 0))
        refuse("unexpected argument", argv[argc - 1]);
    sim_tracing = argc == 3 ? SIM_TRACE_FRAMES : SIM_TRACE_EVENTS;
    if (strcmp(argv[0], "seed") == 0) {
        sim_run_seed(number(argv[1], 0, INT64_MAX));
    } else {
        sim_scenario_run(scenario_named(argv[1]));
    }
    printf("%s is clean: %" PRId64 " steps, digest %016" PRIx64 "\n", sim_label, sim.totals.steps,
           sim.totals.digest);
    return 0;
}

int main(int argc, char **argv) {
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    const char *command = argc > 1 ? argv[1] : "(none)";
    if (strcmp(command, "seed") == 0 || strcmp(command, "scenario") == 0)
        return trace_one(argc - 1, argv + 1);
    if (strcmp(command, "scenarios") == 0) return run_scenarios(argc - 2, argv + 2);
    if (strcmp(command, "search") == 0) return search(argc - 1, argv + 1);
    if (strcmp(command, "--help") != 0) refuse("unknown command", command);
    printf("%s", usage);
    return 0;
}

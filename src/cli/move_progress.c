/* Follows moves to their end: a bar on a terminal, and elsewhere a line now and then. */
#include <unistd.h>

#include "admin/diagnosis.h"
#include "admin/health.h"
#include "cli/connect.h"
#include "cli/interrupt.h"
#include "cli/moving.h"
#include "cli/output.h"
#include "cli/terminal.h"

enum {
    ANSWER_MS = 2000,
    PAUSE_US = 250000,
    LINE_MS = 5000,
    BAR_WIDTH = 24,
    SURVEYS_MAX = 8, /* In one look. The moves of further topics count as not begun. */
    /* A broker's metadata may trail the controller's, which makes a finished move look undone. */
    ASTRAY_MS = 3000,
};

typedef struct {
    size_t done, astray;
    double copied; /* In moves. */
    const char *note, *first_astray;
} progress;

static double share_copied(const admin_partition *state, admin_ids adding, const char **trouble,
                           tm_arena *arena) {
    double span = (double)(state->high_watermark - state->log_start_offset);
    double least = span > 0 ? 1 : 0; /* An empty partition counts once it has moved. */
    if (state->status != ADMIN_PARTITION_SERVED) {
        *trouble = "it has no leader that answers";
        return 0;
    }
    for (int32_t at = 0; at < state->replicas.count; at++) {
        int32_t id = state->replicas.ids[at];
        if (state->diagnoses[at].cause > REPLICA_CATCHING_UP) {
            *trouble = tm_arena_format(arena, "replica %d is %s", id,
                                       admin_diagnosis_text(state->diagnoses[at], arena))
                           .data;
        }
        double has = (double)tm_max(state->log_end_offsets[at] - state->log_start_offset, 0);
        if (admin_ids_find(adding, id) >= 0 && span > 0 && has / span < least) least = has / span;
    }
    return least;
}

static bool has_arrived(const admin_placement *now, admin_ids to) {
    return now->replicas.count == to.count &&
           memcmp(now->replicas.ids, to.ids, (size_t)to.count * sizeof *to.ids) == 0;
}

static tm_rc look(admin_client *admin, admin_moves moves, progress *out, tm_error *err) {
    admin_layout layout;
    TM_TRY(admin_layout_read(admin, ANSWER_MS, &layout, err));
    if (layout.controller < 0) return tm_fail(err, TM_IO, "no controller answers");
    *out = (progress){0};
    admin_survey survey = {0};
    tm_str surveyed = {0};
    int surveys = 0;
    TM_EACH (move, moves.items, moves.count) {
        const admin_placement *now =
            admin_layout_partition(&layout, move->partition->topic, move->partition->index);
        if (now == NULL || (!now->is_moving && has_arrived(now, move->to))) {
            out->done++;
            out->copied++;
            continue;
        }
        if (!now->is_moving) {
            if (out->astray++ == 0) out->first_astray = admin_name_partitions(now, 1, admin->arena);
            continue;
        }
        if (!tm_str_equal(now->topic, surveyed)) {
            surveyed = tm_arena_str(admin->arena, now->topic);
            if (surveys++ >= SURVEYS_MAX ||
                admin_survey_topic(admin, surveyed.data, &survey, err) != TM_OK)
                survey = (admin_survey){0};
        }
        if (survey.partitions == NULL || now->index >= survey.count) continue;
        const char *trouble = NULL;
        out->copied +=
            share_copied(&survey.partitions[now->index], now->adding, &trouble, admin->arena);
        if (trouble != NULL && out->note == NULL) {
            out->note = tm_arena_format(admin->arena, "%s: %s",
                                        admin_name_partitions(now, 1, admin->arena), trouble)
                            .data;
        }
    }
    return TM_OK;
}

static void show(const progress *state, size_t total, bool is_last, tm_arena *arena) {
    static const char full[] = "########################";
    _Static_assert(sizeof full == BAR_WIDTH + 1, "one mark for each column");
    int64_t percent = (int64_t)(100 * state->copied / (double)total);
    if (state->done < total) percent = tm_min(percent, 99);
    const char *line =
        tm_arena_format(arena, "[%-*.*s] %3d%%  %zu of %zu partitions%s%s", BAR_WIDTH,
                        (int)(percent * BAR_WIDTH / 100), full, (int)percent, state->done, total,
                        state->note != NULL ? "  " : "", state->note != NULL ? state->note : "")
            .data;
    cli_show_progress(line, is_last);
}

tm_rc cli_await_moves(cli_args *args, admin_client *admin, admin_moves moves, tm_error *err) {
    progress state = {0};
    int64_t shown_ms = 0;
    int64_t settled_ms = TM_NEVER;
    tm_rc rc = TM_OK;
    for (bool is_last = false; !is_last;) {
        tm_arena scratch = {0};
        admin_client brief = cli_renew(args, admin, &scratch);
        if (look(&brief, moves, &state, err) != TM_OK) {
            state.note = err->message;
            state.astray = 0;
        }
        int64_t now_ms = admin_now_ms();
        bool has_settled = state.done + state.astray == moves.count;
        settled_ms = has_settled ? tm_min(settled_ms, now_ms) : TM_NEVER;
        bool went_astray = state.astray > 0 && now_ms - ASTRAY_MS >= settled_ms;
        is_last = state.done == moves.count || went_astray || cli_interrupts() > 0;
        if (is_last || isatty(STDERR_FILENO) || now_ms >= shown_ms + LINE_MS) {
            show(&state, moves.count, is_last, &scratch);
            shown_ms = now_ms;
        }
        if (went_astray) {
            rc = tm_fail(err, TM_IO,
                         "somebody cancelled or changed %zu of the moves, first that of %s",
                         state.astray, state.first_astray);
        }
        tm_arena_free(&scratch);
        if (!is_last) usleep(PAUSE_US);
    }
    if (rc != TM_OK || state.done == moves.count) return rc;
    args->exit_status = cli_interrupt_status();
    tm_fail(err, TM_IO, "interrupted; the moves go on");
    return tm_hint(err, "Run the same command to finish and lift any throttle, or `tidemark "
                        "rebalance --cancel` to take them back.");
}

#include "cli/local_node.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/output.h"
#include "config/properties.h"
#include "config/text.h"

enum { LOG_TAIL_BYTES = 2048, EXEC_FAILED = 127 };

static tm_rc fail_on(tm_error *err, const char *verb, const char *path, tm_arena *arena) {
    int cause = errno;
    return tm_fail_errno(err, cause, "could not %s %s", verb, config_quote(arena, tm_str_of(path)));
}

tm_rc cli_local_node_write(const cli_local_node *node, cli_texts settings, tm_arena *arena,
                           tm_error *err) {
    if (mkdir(node->directory, 0777) != 0 && errno != EEXIST)
        return fail_on(err, "create", node->directory, arena);
    FILE *file = fopen(node->settings_path, "we");
    if (file == NULL) return fail_on(err, "write", node->settings_path, arena);
    tm_buf text = {0};
    tm_buf_format(&text, "# `tidemark cluster` writes this file at each start.\n");
    TM_EACH (setting, settings.items, settings.count) {
        tm_str name;
        tm_str value;
        if (config_split(tm_str_of(*setting), '=', &name, &value))
            config_properties_format(&text, config_trim(name), config_trim(value));
    }
    /* Settings may be passwords. */
    bool written =
        fchmod(fileno(file), 0600) == 0 && fwrite(text.data, 1, text.size, file) == text.size;
    tm_buf_free(&text);
    if (fclose(file) != 0 || !written) return fail_on(err, "write", node->settings_path, arena);
    return TM_OK;
}

/* In a group of its own, so that Ctrl-C reaches it once, through us. */
_Noreturn static void become_node(const char *program, const char *settings_path, int log,
                                  pid_t parent) {
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (setpgid(0, 0) == 0 && prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && getppid() == parent &&
        dup2(nothing, STDIN_FILENO) >= 0 && dup2(log, STDOUT_FILENO) >= 0 &&
        dup2(log, STDERR_FILENO) >= 0)
        execl(program, program, "serve", settings_path, NULL);
    _exit(EXEC_FAILED);
}

tm_rc cli_local_node_start(cli_local_node *node, tm_arena *arena, tm_error *err) {
    char program[PATH_MAX];
    if (realpath("/proc/self/exe", program) == NULL)
        return tm_fail_errno(err, errno, "could not find this program's file");
    int log = open(node->log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (log < 0) return fail_on(err, "write", node->log_path, arena);
    node->log_start = lseek(log, 0, SEEK_END);
    pid_t parent = getpid();
    pid_t pid = fork();
    if (pid == 0) become_node(program, node->settings_path, log, parent);
    int cause = errno;
    close(log);
    if (pid < 0) return tm_fail_errno(err, cause, "could not start node %d", node->id);
    node->pid = pid;
    return TM_OK;
}

bool cli_local_node_reap(cli_local_node *node) {
    if (node->pid == 0 || waitpid(node->pid, &node->wait_status, WNOHANG) == 0) return false;
    node->pid = 0;
    return true;
}

void cli_local_node_signal(const cli_local_node *node, int signal) {
    if (node->pid > 0) kill(node->pid, signal);
}

const char *cli_local_node_ending(const cli_local_node *node, tm_arena *arena) {
    int status = node->wait_status;
    if (WIFSIGNALED(status))
        return tm_arena_format(arena, "was ended by signal %d", WTERMSIG(status)).data;
    if (WEXITSTATUS(status) == 0) return "stopped";
    return tm_arena_format(arena, "failed with status %d", WEXITSTATUS(status)).data;
}

/* The last whole lines of this run. */
static tm_str read_tail(const cli_local_node *node, char tail[LOG_TAIL_BYTES]) {
    int log = open(node->log_path, O_RDONLY | O_CLOEXEC);
    if (log < 0) return tm_str_of("");
    off_t from = tm_max(node->log_start, lseek(log, 0, SEEK_END) - LOG_TAIL_BYTES);
    tm_str rest = {tail, (size_t)tm_max(pread(log, tail, LOG_TAIL_BYTES, from), 0)};
    close(log);
    tm_str line;
    if (from > node->log_start) (void)config_split(rest, '\n', &line, &rest);
    return rest;
}

bool cli_local_node_has_logged(const cli_local_node *node, const char *text) {
    char tail[LOG_TAIL_BYTES];
    tm_str lines = read_tail(node, tail);
    return memmem(lines.data, lines.size, text, strlen(text)) != NULL;
}

void cli_local_node_show_log(const cli_local_node *node, tm_arena *arena) {
    char tail[LOG_TAIL_BYTES];
    tm_str rest = read_tail(node, tail);
    for (tm_str line; config_split(rest, '\n', &line, &rest);)
        fprintf(stderr, "node %d: %s\n", node->id, admin_printable(arena, line));
}

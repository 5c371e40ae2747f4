// RE2 has no C interface, so this one file is C++.
#include "group/regex.h"

#include <cstdio>
#include <memory>

#include <re2/re2.h>

struct group_regex : RE2 {
    using RE2::RE2;
};

group_regex *group_regex_compile(const char *pattern, size_t size, char *problem,
                                 size_t problem_size) {
    RE2::Options options;
    options.set_log_errors(false);
    options.set_never_capture(true);
    options.set_max_mem(2 << 20);
    auto regex = std::make_unique<group_regex>(re2::StringPiece(pattern, size), options);
    if (regex->ok() && regex->ProgramSize() <= GROUP_REGEX_STEPS_MAX) return regex.release();
    (void)snprintf(problem, problem_size, "%s",
                   regex->ok() ? "pattern too large" : regex->error().c_str());
    return nullptr;
}

bool group_regex_matches_whole(const group_regex *regex, const char *text, size_t size) {
    return RE2::FullMatch(re2::StringPiece(text, size), *regex);
}

void group_regex_free(group_regex *regex) {
    delete regex;
}

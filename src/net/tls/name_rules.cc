// RE2 has no C interface, so this file is C++.
#include "net/tls/name_rules.h"

#include <climits>
#include <clocale>
#include <cstdio>
#include <cstring>
#include <cwchar>
#include <cwctype>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <re2/re2.h>

namespace {

struct rule {
    std::unique_ptr<RE2> pattern; // Null for DEFAULT.
    std::string replacement;
    char letter_case = 0; // 'L', 'U' or none.
};

bool take_prefix(std::string_view &text, std::string_view prefix) {
    if (text.substr(0, prefix.size()) != prefix) return false;
    text.remove_prefix(prefix.size());
    return true;
}

void skip(std::string_view &text, const char *letters) {
    text.remove_prefix(std::min(text.find_first_not_of(letters), text.size()));
}

// Up to the next slash that no backslash precedes.
bool take_part(std::string_view &text, std::string &part) {
    for (size_t i = 0; i < text.size(); i += text[i] == '\\' ? 2 : 1) {
        if (text[i] != '/') continue;
        part = text.substr(0, i);
        text.remove_prefix(i + 1);
        return true;
    }
    return false;
}

bool is_digit_at(const std::string &text, size_t at) {
    return at < text.size() && text[at] >= '0' && text[at] <= '9';
}

// Returns what is wrong, or nothing.
std::string take_rule(std::string_view &text, rule &out) {
    if (take_prefix(text, "DEFAULT")) return "";
    std::string pattern;
    if (!take_prefix(text, "RULE:") || !take_part(text, pattern) ||
        !take_part(text, out.replacement))
        return "is neither DEFAULT nor RULE:pattern/replacement/[LU]";
    if (take_prefix(text, "L")) {
        out.letter_case = 'L';
    } else if (take_prefix(text, "U")) {
        out.letter_case = 'U';
    }
    for (size_t i = 0; i < out.replacement.size(); i += out.replacement[i] == '\\' ? 2 : 1) {
        if (out.replacement[i] == '$' && !is_digit_at(out.replacement, i + 1))
            return "has a $ with no group's number after it";
    }
    out.pattern = std::make_unique<RE2>(pattern, RE2::Quiet);
    if (out.pattern->ok()) return "";
    const std::string &error = out.pattern->error(); // It ends with the pattern, unescaped.
    return "has a pattern that RE2 refuses: " + error.substr(0, error.find(": "));
}

// As in Kafka, a number takes as many digits as still name a group, and is text if none does.
void append_replacement(std::string &out, const std::string &replacement,
                        const std::vector<re2::StringPiece> &groups) {
    for (size_t i = 0; i < replacement.size(); i++) {
        size_t group = replacement[i] == '$' ? replacement[i + 1] - '0' : groups.size();
        if (group >= groups.size()) {
            out += replacement[replacement[i] == '\\' ? ++i : i];
            continue;
        }
        for (i++; is_digit_at(replacement, i + 1); i++) {
            size_t longer = group * 10 + (replacement[i + 1] - '0');
            if (longer >= groups.size()) break;
            group = longer;
        }
        if (!groups[group].empty()) out.append(groups[group].data(), groups[group].size());
    }
}

// Java's replaceAll, which unlike RE2's also takes an empty match just after another.
std::string replace_all(const rule &r, const std::string &subject) {
    std::vector<re2::StringPiece> groups(r.pattern->NumberOfCapturingGroups() + 1);
    std::string out;
    size_t copied = 0;
    for (size_t from = 0; from <= subject.size() &&
                          r.pattern->Match(subject, from, subject.size(), RE2::UNANCHORED,
                                           groups.data(), static_cast<int>(groups.size()));) {
        size_t start = groups[0].data() - subject.data();
        out.append(subject, copied, start - copied);
        append_replacement(out, r.replacement, groups);
        copied = start + groups[0].size();
        from = copied + (groups[0].empty() ? 1 : 0);
    }
    return out.append(subject, copied);
}

std::string change_case(const std::string &text, char letter_case) {
    static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    locale_t before = uselocale(utf8);
    std::string out;
    for (size_t at = 0; at < text.size();) {
        wchar_t letter = 0;
        std::mbstate_t state{};
        size_t size = std::mbrtowc(&letter, &text[at], text.size() - at, &state);
        if (size == 0 || size > MB_LEN_MAX) {
            out += text[at++];
            continue;
        }
        char bytes[MB_LEN_MAX];
        wint_t changed = letter_case == 'L' ? std::towlower(letter) : std::towupper(letter);
        out.append(bytes, std::wcrtomb(bytes, static_cast<wchar_t>(changed), &state));
        at += size;
    }
    uselocale(before);
    return out;
}

} // namespace

struct tls_name_rules {
    std::vector<rule> rules;
};

tls_name_rules *tls_name_rules_parse(const char *text, char *problem, size_t problem_size) {
    auto parsed = std::make_unique<tls_name_rules>();
    std::string_view rest = text;
    for (skip(rest, ", \t\r\n"); !rest.empty(); skip(rest, ", \t\r\n")) {
        std::string fault = take_rule(rest, parsed->rules.emplace_back());
        skip(rest, " \t\r\n");
        if (fault.empty() && !rest.empty() && rest[0] != ',') fault = "has more after its end";
        if (fault.empty()) continue;
        (void)snprintf(problem, problem_size, "rule %zu %s", parsed->rules.size(), fault.c_str());
        return nullptr;
    }
    return parsed.release();
}

char *tls_name_rules_apply(const tls_name_rules *rules, const char *subject) {
    for (const rule &r : rules->rules) {
        if (r.pattern == nullptr) return strdup(subject);
        if (!RE2::FullMatch(subject, *r.pattern)) continue;
        std::string name = replace_all(r, subject);
        return strdup((r.letter_case != 0 ? change_case(name, r.letter_case) : name).c_str());
    }
    return nullptr;
}

void tls_name_rules_free(tls_name_rules *rules) {
    delete rules;
}

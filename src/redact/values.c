// Redacts one path, address, variable, label or note.
#include "redact/values.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/privacy/harmless.h"
#include "base/privacy/secrets.h"

#define FOLDERS "..."
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

bool redact_is_placeholder(const char *text, const json_t *lists) {
    if (*text != '{' || !string_ends(text, "}"))
        return false;
    char *name = string_slice(text + 1, strlen(text) - 2);
    bool is_known = json_object_get(lists, name);
    free(name);
    return is_known;
}

static bool is_file_name(const char *name, const char *punctuation) {
    for (const char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && (unsigned char)*at < 0x80 && !strchr(punctuation, *at))
            return false;
    return *name;
}

// Then its last part is a user's name.
static bool is_home(const char *path, const char *name) {
    char *folder = string_slice(path, name > path ? (size_t)(name - path - 1) : 0);
    bool is_one = string_is_listed(path_basename(folder), "home users media");
    free(folder);
    return is_one;
}

char *redact_program(const char *path) {
    const char *name = path_basename(path);
    if (!is_file_name(name, "._-+: (){}"))
        return string_copy(HIDDEN);
    if (name == path || (name == path + 2 && *path == '.'))
        return string_copy(path);
    return string_format(FOLDERS "/%s", name);
}

// The same for a path that may be a folder's.
static char *redact_folders(const char *path) {
    char *whole = string_copy(path);
    for (size_t end = strlen(whole); end && strchr("/\\", whole[end - 1]); end--)
        whole[end - 1] = '\0';

    bool names_user = is_home(whole, path_basename(whole)) && !redact_is_model_file(whole);
    char *shown = names_user ? string_copy(HIDDEN) : redact_program(whole);
    free(whole);
    return shown;
}

bool redact_is_model_file(const char *paths) {
    return is_file_name(path_basename(paths), "._-+{},") &&
           string_is_listed(strrchr(paths, '.'),
                            ".gguf .ggml .safetensors .onnx .llamafile .pte .rkllm .rknn .tflite "
                            ".litertlm .mlpackage .pt .pth");
}

char *redact_model(const char *paths) {
    if (strstr(paths, "://") && !redact_is_model_file(paths))
        return string_copy(HIDDEN);

    // A name on a hub, as a bench takes it. A second slash would follow a registry's host.
    if (string_starts_any(paths, "hf: ollama:") && is_file_name(paths, "._-:/") &&
        strchr(paths, '/') == strrchr(paths, '/'))
        return string_copy(paths);

    struct strings parts = {0};
    struct text shown = {0};
    strings_add_split(&parts, paths, ",");
    for (size_t i = 0; i < parts.count; i++) {
        // A comma can also be part of a folder's name.
        if (i + 1 < parts.count && !redact_is_model_file(parts.items[i]))
            continue;
        char *part = redact_folders(parts.items[i]);
        text_add_item(&shown, ",", part);
        free(part);
    }

    strings_free(&parts);
    return text_take(&shown);
}

char *redact_url(const char *url) {
    static const char *const hosts[] = {"127.0.0.1", "localhost", "0.0.0.0", "[::1]", "[::]"};
    const char *host = string_starts_any(url, "http:// https://") ? strchr(url, '/') + 2 : url;

    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        const char *rest = string_after(host, hosts[i]);
        if (rest && *rest == ':' && strspn(rest + 1, DIGITS) <= 5)
            rest += 1 + strspn(rest + 1, DIGITS);
        if (!rest || (*rest && *rest != '/'))
            continue;
        if (!*rest || string_is_listed(rest, "/ /v1 /v1/ /v1/chat/completions /api"))
            return string_copy(url);
        return string_format("%.*s/" HIDDEN, (int)(rest - url), url);
    }
    return string_format("%.*s" HIDDEN, (int)(host - url), url);
}

char *redact_variable_name(const char *name) {
    bool is_usual = !name[strspn(name, CAPITALS DIGITS "_")] && strlen(name) <= 48;
    return string_copy(is_usual ? name : HIDDEN);
}

// Such as HSA_OVERRIDE_GFX_VERSION=11.0.0.
static bool is_version(const char *name, const char *value) {
    return string_ends(name, "_VERSION") && strlen(value) <= 8 && !value[strspn(value, DIGITS ".")];
}

static bool is_harmless_under(const char *name, const char *value) {
    return harmless_is_value(value) || is_version(name, value) ||
           (harmless_names_quantity(name, strlen(name)) && harmless_is_numbers(value));
}

char *redact_variable_value(const char *name, const char *value) {
    if (redact_is_model_file(value))
        return redact_model(value);
    return string_copy(is_harmless_under(name, value) ? value : HIDDEN);
}

static char *name_of(const char *pair) {
    return string_slice(pair, strcspn(pair, "="));
}

static const char *value_of(const char *pair) {
    return strchr(pair, '=') ? strchr(pair, '=') + 1 : "";
}

// Frees both.
static char *join_pair(char *name, char *value) {
    char *pair = string_format("%s=%s", name, value);
    free(name);
    free(value);
    return pair;
}

char *redact_variable(const char *text, const json_t *lists) {
    char *name = name_of(text);
    char *value = redact_is_placeholder(value_of(text), lists)
                      ? string_copy(value_of(text))
                      : redact_variable_value(name, value_of(text));
    string_replace(&name, redact_variable_name(name));
    return join_pair(name, value);
}

// Where a path starts that is rooted or in a home, or NULL. The a/b of a ratio or a repository is
// no such path.
static const char *find_rooted_path(const char *text) {
    for (const char *at = text; *at; at++) {
        if (at > text && !strchr(" \t=:,;(\"'", at[-1]))
            continue;
        bool is_drive =
            isalpha((unsigned char)at[0]) && at[1] == ':' && at[2] && strchr("/\\", at[2]);
        if (is_drive || (*at == '/' && at[1] && at[1] != ' ') ||
            string_starts_any(at, "\\\\ ../") || (*at == '~' && strchr(at, '/')))
            return at;
    }
    return NULL;
}

static bool has_address(const char *text) {
    for (const char *at = text; *at; at++) {
        size_t length = strspn(at, DIGITS "."), dots = 0;
        for (size_t i = 0; i + 1 < length; i++)
            dots += at[i] == '.';
        // pp512@d2048 is a phase's name.
        bool is_account = *at == '@' && at > text && isalpha((unsigned char)at[1]) &&
                          !isdigit((unsigned char)at[2]);
        if (dots == 3 || is_account)
            return true;
        at += length ? length - 1 : 0;
    }
    return false;
}

char *redact_label(const char *name, const char *value) {
    bool is_identity =
        string_is_listed(name, "host hostname user username login serial uuid email ip");
    if (strstr(value, "://"))
        return redact_url(value);
    if (strstr(value, SECRET_MASK) || (is_identity && !harmless_is_value(value)))
        return string_copy(HIDDEN);

    const char *path = find_rooted_path(value);
    char *rest = path ? redact_folders(path) : string_copy(value);
    char *shown = string_format("%.*s%s", path ? (int)(path - value) : 0, value, rest);
    free(rest);
    if (has_address(shown))
        string_replace(&shown, string_copy(HIDDEN));
    return shown;
}

char *redact_label_pair(const char *text) {
    char *name = name_of(text);
    return join_pair(name, redact_label(name, value_of(text)));
}

// As a whole word, an option's value or a file's name.
static bool is_among_shown(const char *text, const struct strings *shown) {
    for (size_t i = 0; *text && i < shown->count; i++) {
        const char *word = shown->items[i];
        if (!string_ends(word, text))
            continue;
        size_t before = strlen(word) - strlen(text);
        if (before == 0 || strchr("=/", word[before - 1]))
            return true;
    }
    return false;
}

char *redact_arm_value(const char *name, const char *value, const struct strings *shown) {
    if (is_harmless_under(name, value) || harmless_is_name(value) || is_among_shown(value, shown))
        return string_copy(value);

    char *cut = redact_model(value);
    const char *file = string_after(cut, FOLDERS "/");
    if (redact_is_model_file(value) || is_among_shown(cut, shown) ||
        (file && harmless_is_name(file)))
        return cut;
    free(cut);
    return string_copy(HIDDEN);
}

char *redact_arm_pair(const char *text, const struct strings *shown) {
    char *name = name_of(text);
    return join_pair(name, redact_arm_value(name, value_of(text), shown));
}

// The part of a path that is the same on every machine, or NULL. --sysroot may stand before it.
static const char *system_part(const char *path, size_t length) {
    static const char *const folders[] = {
        "/sys/",           "/proc/",       "/dev/", "/etc/",
        "/run/infermeter", "/run/penguin", "/usr/", "/var/lib/infermeter"};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        const char *found = strstr(path, folders[i]);
        if (found == path || (i == 0 && found && found < path + length))
            return found;
    }
    return NULL;
}

static size_t known_path_length(const char *text, const struct strings *known_paths) {
    size_t longest = 0;
    for (size_t i = 0; i < known_paths->count; i++)
        if (string_starts(text, known_paths->items[i]))
            longest = max_size(longest, strlen(known_paths->items[i]));
    return longest;
}

static void add_path(struct text *out, const char *path, size_t length) {
    const char *system = system_part(path, length);
    char *whole = string_slice(path, length);
    if (system)
        text_add_bytes(out, system, length - (size_t)(system - path));
    else if (redact_is_model_file(whole))
        text_addf(out, FOLDERS "/%s", path_basename(whole));
    else
        text_add(out, HIDDEN);
    free(whole);
}

char *redact_note(const char *note, const struct strings *known_paths) {
    static const char BETWEEN[] = " \t\n,;()'\"`";
    struct text out = {0};
    while (*note) {
        size_t known = known_path_length(note, known_paths);
        size_t length = known + strcspn(note + known, BETWEEN);
        while (length > known && strchr(".:", note[length - 1]))
            length--;
        length += length == 0;

        char *word = string_slice(note, length);
        const char *slash = strpbrk(word, "/\\");
        // One slash between letters is "J/token" or our own raw/meter.log.
        if (known || (slash && length > 1 && (slash == word || strpbrk(slash + 1, "/\\"))))
            add_path(&out, note, length);
        else
            text_add(&out, word);
        free(word);
        note += length;
    }
    return text_take(&out);
}

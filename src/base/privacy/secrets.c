// Finds and masks keys and passwords.
#include "base/privacy/secrets.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/privacy/harmless.h"

#define WORD_BYTES "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

enum secrecy {
    NOT_SECRET,
    UNLIKELY_SECRET, // token_budget, key_of_acme: only if the value looks like a key
    MAYBE_SECRET,    // acme_key, service_token
    BARE_SECRET,     // key, token: secret as an option, and anything as a label
    SURELY_SECRET,
};

static enum secrecy secrecy_of_word(const char *word, const char *previous) {
    static const char sure[] = "secret password passwd passphrase credential credentials "
                               "authorization apikey apikeys accesstoken authtoken";
    static const char owners[] = "api access auth secret private hf hub github gh gitlab openai "
                                 "session refresh bearer license master admin";

    // A key to sort or look up by, or one of a model's tokens.
    static const char kinds[] =
        "kv cache sort group primary partition row config metric data label "
        "input output prompt text model first last next start end special "
        "mask sep unk cls forward backward";
    if (string_is_listed(previous, kinds) && string_is_listed(word, "key token pass"))
        return NOT_SECRET;

    bool is_key = string_ends_any(word, "key token");
    if (string_ends_any(word, sure) || string_is_listed(word, "hft cookie bearer") ||
        (string_is_listed(previous, owners) && (is_key || string_equal(word, "keys"))))
        return SURELY_SECRET;
    if (is_key || string_is_listed(word, "pass pwd pw pin auth pat sig signature"))
        return MAYBE_SECRET;
    return NOT_SECRET;
}

static enum secrecy secrecy_of(const char *name, size_t length) {
    // With one of these, the name is about a secret, or about a model's tokens.
    static const char about[] = "file path dir env name type mode url sock eos bos pad stop max "
                                "per no limit count ids disable";
    char *lower = string_slice(name, length);
    string_lower(lower);
    struct strings words = {0};
    strings_add_split(&words, lower, "-_. ");

    enum secrecy secrecy = NOT_SECRET;
    bool is_about = false;
    for (size_t i = 0; i < words.count; i++) {
        enum secrecy own = secrecy_of_word(words.items[i], i ? words.items[i - 1] : "");
        if (own == MAYBE_SECRET && i + 1 < words.count)
            own = UNLIKELY_SECRET;
        if (own > secrecy)
            secrecy = own;
        // Only the end counts in NO_REPLY_PASSWORD and MAX_API_KEY.
        is_about = (is_about && own != SURELY_SECRET) || string_is_listed(words.items[i], about);
    }

    if (secrecy == MAYBE_SECRET && words.count == 1)
        secrecy = BARE_SECRET;

    strings_free(&words);
    free(lower);
    return is_about ? NOT_SECRET : secrecy;
}

static bool is_like_key(const char *value) {
    return strlen(value) >= 8 && strpbrk(value, DIGITS) && !strpbrk(value, " .") &&
           !harmless_is_numbers(value);
}

static bool is_file(const char *value) {
    return strchr("/~", *value) || string_starts(value, "./") || string_ends(value, ".gguf") ||
           string_starts(value + 1, ":\\");
}

static bool is_secret_under(enum secrecy secrecy, const char *value) {
    bool is_switch = string_is_listed(value, "0 1 true false yes no on off none");
    if (secrecy == NOT_SECRET || !*value || is_switch || string_starts(value, SECRET_MASK))
        return false;
    if (secrecy == SURELY_SECRET)
        return true;

    // A sweep's {name} is judged by its values.
    if (harmless_is_value(value) ||
        (*value == '{' && string_ends(value, "}") && !strchr(value, '"')))
        return false;
    if (secrecy == UNLIKELY_SECRET)
        return is_like_key(value);
    return !is_file(value) && (secrecy == BARE_SECRET || strlen(value) > 3);
}

// It is under HF_TOKEN and --api-key. It is not under --max-tokens, and q8_0 is not under --kv-key.
static bool is_secret_pair(const char *name, size_t name_length, const char *value) {
    return is_secret_under(secrecy_of(name, name_length), value);
}

bool secret_is_label(const char *name, size_t name_length, const char *value) {
    enum secrecy secrecy = secrecy_of(name, name_length);
    return (secrecy == SURELY_SECRET || (secrecy == BARE_SECRET && is_like_key(value))) &&
           !harmless_is_value(value) && is_secret_under(secrecy, value);
}

static bool looks_like_key(const char *word, size_t length) {
    // hf_transfer_benchmark is a name: a key has a long run without separators.
    enum { SHORTEST_RUN = 12 };
    for (size_t i = 0, run = 0; i < length; i++) {
        run = isalnum((unsigned char)word[i]) ? run + 1 : 0;
        if (run == SHORTEST_RUN)
            return string_starts_any(
                word, "hf_ sk- ghp_ gho_ github_pat_ glpat- nvapi- gsk_ xoxb- AKIA AIza");
    }
    return false;
}

struct slice {
    const char *start; // NULL for none
    size_t length;
};

// Where the value after a name starts, or NULL. Prose such as "the key to" has none.
static const char *value_after(const char *word, size_t length) {
    const char *at = word + length;
    if (*at == ' ' && (*word == '-' || string_starts(word, "Bearer "))) {
        at = string_skip_blanks(at);
        return *at == '-' ? NULL : at;
    }
    at += strspn(at, "\\\"'");
    if (*at != '=' && *at != ':')
        return NULL;
    at = string_skip_blanks(at + 1);

    // As in an Authorization header.
    static const char *const schemes[] = {"Bearer ", "bearer ", "Basic ", "Token "};
    const char *unquoted = at + (*at == '"' || *at == '\'');
    for (size_t i = 0; i < COUNT_OF(schemes); i++)
        if (string_starts(unquoted, schemes[i]))
            return unquoted + strlen(schemes[i]);
    return at;
}

// Inside its quotes, or up to the end of a shell's word.
static struct slice value_at(const char *value) {
    value += *value == '\\';
    char quote[2] = "";
    if (*value == '"' || *value == '\'')
        *quote = *value++;
    return (struct slice){value, strcspn(value, *quote ? quote : " \t\n\"'&;")};
}

static struct slice named_secret(const char *string, const char *word, size_t length) {
    const char *start = value_after(word, length);
    enum secrecy secrecy = start ? secrecy_of(word, length) : NOT_SECRET;
    if (secrecy == NOT_SECRET)
        return (struct slice){0};

    // A prompt may well say "Answer key: none of them".
    if (secrecy != SURELY_SECRET && word[length] == ':' && !memchr(word, '-', length))
        secrecy = UNLIKELY_SECRET;

    // A whole argument such as --password=... or a Cookie header is one value, spaces and all.
    bool is_whole = (word == string && *word == '-' && word[length] == '=');
    struct slice value = value_at(start);
    if (is_whole)
        value = (struct slice){start, strlen(start)};
    else if (word_is_listed(word, length, "cookie") && value.start == start)
        value.length = strcspn(start, "\n\"'");

    char *text = string_slice(value.start, value.length);
    bool is_secret = is_secret_under(secrecy, text) && (is_whole || *text != '$');
    free(text);
    return is_secret ? value : (struct slice){0};
}

// "user:password" at the start of a URL's authority.
static struct slice url_credentials(const char *authority) {
    size_t length = strcspn(authority, "/ \t\n\"'");
    while (length > 0 && authority[--length] != '@') {
    }
    return (struct slice){length ? authority : NULL, length};
}

// The password of curl's -u user:password, but not Docker's -u UID:GID.
static struct slice password_of(struct slice login) {
    const char *colon = memchr(login.start, ':', login.length);
    size_t length = colon ? login.length - (size_t)(colon + 1 - login.start) : 0;
    bool is_id = isdigit((unsigned char)*login.start) || *login.start == '$';
    return (struct slice){length && !is_id ? colon + 1 : NULL, length};
}

// The letter of the option that gives this program its password, or 0.
static char password_letter(const char *program, size_t length) {
    if (word_is_listed(program, length, "sshpass mysql mariadb"))
        return 'p';
    if (word_is_listed(program, length, "mosquitto_sub mosquitto_pub ipmitool"))
        return 'P';
    return word_is_listed(program, length, "redis-cli") ? 'a' : '\0';
}

static bool is_login_option(const char *word, size_t length) {
    return word_is_listed(word, length, "-u --user --proxy-user");
}

static void add_mask(struct text *out, struct slice secret, struct strings *found) {
    text_add(out, SECRET_MASK);
    if (found)
        strings_add_owned(found, string_slice(secret.start, secret.length));
}

// The secret that the word at `at` is, or that it announces.
static struct slice find_secret(const char *string, const char *at, size_t length, char *letter) {
    const char *next = string_skip_blanks(at + length + (at[length] == '='));
    if (length == 0)
        return string_starts(at, "://") ? url_credentials(at + 3) : (struct slice){0};
    if (looks_like_key(at, length))
        return (struct slice){at, length};

    if (*letter && at[0] == '-' && at[1] == *letter) {
        *letter = '\0';
        return value_at(length == 2 ? next : at + 2);
    }

    if (password_letter(at, length))
        *letter = password_letter(at, length);
    return is_login_option(at, length) ? password_of(value_at(next))
                                       : named_secret(string, at, length);
}

char *secrets_mask_text(const char *string, struct strings *found) {
    struct text out = {0};
    char letter = '\0';
    for (const char *at = string; *at;) {
        size_t length = strspn(at, WORD_BYTES);
        struct slice secret = find_secret(string, at, length, &letter);
        if (!secret.start || !secret.length) {
            length += length == 0;
            text_add_bytes(&out, at, length);
            at += length;
            continue;
        }

        text_add_bytes(&out, at, (size_t)(secret.start - at));
        // Of a URL's user and password, the password is what a program may print alone.
        const char *colon = length ? NULL : memchr(secret.start, ':', secret.length);
        at = secret.start + secret.length;
        add_mask(&out, colon ? (struct slice){colon + 1, (size_t)(at - colon - 1)} : secret, found);
    }
    return text_take(&out);
}

// Keeps what comes before `secret`, which reaches to the end of `argument`.
static char *mask_from(const char *argument, const char *secret, struct strings *found) {
    struct text out = {0};
    text_add_bytes(&out, argument, (size_t)(secret - argument));
    add_mask(&out, (struct slice){secret, strlen(secret)}, found);
    return text_take(&out);
}

char *secrets_mask_pair(const char *pair, struct strings *found) {
    size_t length = strcspn(pair, "=");
    const char *value = pair + length + (pair[length] == '=');
    if (is_secret_pair(pair, length, value))
        return mask_from(pair, value, found);

    char *rest = secrets_mask_text(value, found);
    char *masked = string_format("%.*s%s", (int)(value - pair), pair, rest);
    free(rest);
    return masked;
}

// `option` is the last one before it, and `place` counts its values from 1.
static const char *secret_in_argument(const char *argument, const char *option, size_t place,
                                      char letter) {
    size_t length = strlen(option);
    if (letter && argument[0] == '-' && argument[1] == letter)
        return argument[2] ? argument + 2 : NULL;
    if (place == 1 && letter && length == 2 && option[1] == letter)
        return argument;
    if (place == 1 && is_login_option(option, length))
        return password_of((struct slice){argument, strlen(argument)}).start;
    if (string_starts(argument, "--") || !is_secret_pair(option, length, argument))
        return NULL;

    // vLLM and others take several keys. What else follows has a dot, a slash or a blank.
    bool is_further_key = strstr(option, "api") && *argument != '-' && strlen(argument) >= 6 &&
                          !argument[strspn(argument, WORD_BYTES)] && !harmless_is_value(argument);
    return place == 1 || is_further_key ? argument : NULL;
}

void secrets_mask_command(const struct strings *arguments, struct strings *found,
                          struct strings *masked) {
    const char *option = "";
    size_t place = 0;
    char letter = '\0';
    for (size_t i = 0; i < arguments->count; i++) {
        const char *argument = arguments->items[i];
        const char *secret = secret_in_argument(argument, option, ++place, letter);
        strings_add_owned(masked, secret ? mask_from(argument, secret, found)
                                         : secrets_mask_text(argument, found));

        const struct program_name program = program_name(argument);
        char own_letter = password_letter(program.text, strlen(program.text));
        if (secret)
            letter = '\0';
        else if (own_letter)
            letter = own_letter;

        if (*argument == '-' && !secret) {
            option = argument[strspn(argument, WORD_BYTES)] ? "" : argument;
            place = 0;
        }
    }
}

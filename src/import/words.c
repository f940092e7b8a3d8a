// Tells what a column holds from the words of its name.
#include "import/words.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/parse/quantity.h"

static bool starts_word(const unsigned char *at) {
    if (!isdigit(at[0]) != !isdigit(at[-1]))
        return true;
    return isupper(at[0]) &&
           (islower(at[-1]) || (isupper(at[-1]) && islower(at[1]) && islower(at[2])));
}

// The lower-case words and numbers of a name: "gpu0_PkgWatt" has gpu, 0, pkg and watt.
static void words_split(const char *name, struct strings *words) {
    struct text spaced = {0};
    text_clear(&spaced);
    for (const char *at = name; *at; at++) {
        unsigned char byte = (unsigned char)*at;
        if (at > name && starts_word((const unsigned char *)at))
            text_add(&spaced, " ");
        text_add_bytes(&spaced, isalnum(byte) || byte >= 0x80 ? at : " ", 1);
    }

    string_lower(spaced.data);
    strings_add_split(words, spaced.data, " ");
    free(spaced.data);
}

// Returns how many of its words are among the choices, and counts the `others`.
static size_t count_among(const char *name, const char *choices, size_t *others) {
    struct strings words = {0};
    words_split(name, &words);
    size_t found = *others = 0;
    for (size_t i = 0; i < words.count; i++) {
        if (string_is_listed(words.items[i], choices))
            found++;
        else if (!isdigit((unsigned char)*words.items[i]))
            ++*others;
    }

    strings_free(&words);
    return found;
}

bool words_mention(const char *name, const char *choices) {
    size_t others;
    return count_among(name, choices, &others) > 0;
}

bool words_all_among(const char *name, const char *choices) {
    size_t others;
    return count_among(name, choices, &others) > 0 && others == 0;
}

double words_unit(const char *name, double (*size_of)(const char *unit)) {
    struct strings words = {0};
    words_split(name, &words);
    double size = NAN;
    for (size_t i = words.count; i-- > 0 && isnan(size);) {
        // A prefix may stand apart, as in "milli watts" or "mW".
        char *joined = string_format("%s%s", i ? words.items[i - 1] : "", words.items[i]);
        size = size_of(words.items[i]);
        if (!isnan(size) && !isnan(size_of(joined)))
            size = size_of(joined);
        free(joined);
    }

    strings_free(&words);
    return size;
}

static bool mentions_power(const char *name) {
    return words_mention(name, "power wattage pwr") || !isnan(words_unit(name, unit_watts));
}

// A letter is a unit only at the end: "Power (V)" is one, and "V100 power" is not.
static bool ends_with(const char *name, const char *choices) {
    struct strings words = {0};
    words_split(name, &words);
    bool found = words.count && string_is_listed(*ARRAY_LAST(&words), choices);
    strings_free(&words);
    return found;
}

bool names_other_quantity(const char *name) {
    if (strchr(name, '%') || ends_with(name, "h j mj uj kj v mv") ||
        words_mention(name, "wh kwh mwh hour hours joule joules va var factor apparent reactive "
                            "pct percent tokens"))
        return true;
    if (!isnan(words_unit(name, unit_watts)))
        return false;

    return words_mention(name, "energy temp temperature voltage volt volts amps util utilization "
                               "clock frequency mhz state mode status") ||
           (!mentions_power(name) && (words_mention(name, "current curr ma") ||
                                      strstr(name, "(A)") || strstr(name, "(mA)")));
}

bool names_power(const char *name) {
    return mentions_power(name) && !names_other_quantity(name) &&
           !words_mention(name, "limit cap tdp energy min max peak");
}

bool names_power_limit(const char *name) {
    return mentions_power(name) && !names_other_quantity(name) &&
           words_mention(name, "limit cap") &&
           !words_mention(name, "min default active reason reasons throttle");
}

// "t (s)" and "seconds" are times, but "latency_ms" is not.
bool names_time(const char *name) {
    return !names_power(name) &&
           (words_mention(name, "time timestamp datetime elapsed epoch unix utc t ts") ||
            !isnan(unit_seconds(name)));
}

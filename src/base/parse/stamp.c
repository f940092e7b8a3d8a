// Reads dates, times of day and zones.
#include "base/parse/stamp.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"

// These move `at` past what they take.
static bool take_digits(const char **at, int fewest, int most, int *value) {
    int count = 0;
    for (*value = 0; count < most && isdigit((unsigned char)**at); count++)
        *value = *value * 10 + *(*at)++ - '0';
    return count >= fewest;
}

static bool take_one_of(const char **at, const char *characters) {
    bool is_there = **at && strchr(characters, **at);
    *at += is_there;
    return is_there;
}

static bool take_date(const char **at, int date[3]) {
    const char *rest = *at;
    if (!take_digits(&rest, 1, 4, &date[0]) || !take_one_of(&rest, "-/.") ||
        !take_digits(&rest, 1, 2, &date[1]) || !take_one_of(&rest, "-/.") ||
        !take_digits(&rest, 1, 4, &date[2]) || (date[0] < 1000) == (date[2] < 1000))
        return false;
    *at = rest + strspn(rest, "T_, ");
    return true;
}

static bool take_name(const char **at, const char *names, int *number) {
    char start[] = {0, 0, 0, ' ', 0};
    for (int i = 0; i < 3 && isalpha((unsigned char)(*at)[i]); i++)
        start[i] = (char)tolower((unsigned char)(*at)[i]);
    const char *found = start[2] ? strstr(names, start) : NULL;
    if (!found)
        return false;

    *number = (int)(found - names) / 4 + 1;
    while (isalpha((unsigned char)**at))
        ++*at;
    *at += strspn(*at, "-., ");
    return true;
}

// "15 Jan 2026", "January 15, 2026" or "Thu Jan 15". The `date` command puts the year after the
// time, and it is then 0 here.
static bool take_date_in_words(const char **at, int date[3]) {
    static const char months[] = "jan feb mar apr may jun jul aug sep oct nov dec ";
    const char *rest = *at;
    int weekday;
    take_name(&rest, "mon tue wed thu fri sat sun ", &weekday);

    bool has_month = take_name(&rest, months, &date[1]);
    if (!take_digits(&rest, 1, 2, &date[2]))
        return false;

    rest += strspn(rest, "-., ");
    if (!has_month && !take_name(&rest, months, &date[1]))
        return false;

    date[0] = 0;
    if (strspn(rest, DIGITS) == 4)
        take_digits(&rest, 4, 4, &date[0]);
    if (date[0] > 0 && date[0] < 1000)
        return false;
    *at = rest + strspn(rest, ", ");
    return true;
}

// Intel Power Gadget puts a third colon before its milliseconds.
static int64_t take_fraction_ns(const char **at) {
    bool is_after_colon = **at == ':' && strspn(*at + 1, DIGITS) == 3;
    int64_t ns = 0;
    if (take_one_of(at, is_after_colon ? ":" : ".,"))
        for (int64_t place = SECOND / 10; isdigit((unsigned char)**at); place /= 10)
            ns += place * (*(*at)++ - '0');
    return ns;
}

static bool take_half_of_day(const char **at, int *hours) {
    const char *word = string_skip_blanks(*at);
    int half = tolower((unsigned char)*word);
    if ((half != 'a' && half != 'p') || tolower((unsigned char)word[1]) != 'm')
        return true;
    *at = word + 2;
    bool is_valid = *hours >= 1 && *hours <= 12;
    *hours = *hours % 12 + (half == 'p' ? 12 : 0);
    return is_valid;
}

static bool take_time(const char **at, struct stamp *stamp) {
    int hours, minutes, seconds = 0;
    if (!take_digits(at, 1, 3, &hours) || !take_one_of(at, ":") || !take_digits(at, 1, 2, &minutes))
        return false;

    bool has_seconds = take_one_of(at, ":");
    // Without a date, 12:34 may be minutes and seconds.
    if (has_seconds ? !take_digits(at, 1, 2, &seconds) : !stamp->has_date)
        return false;

    int64_t fraction_ns = has_seconds ? take_fraction_ns(at) : 0;
    if (!take_half_of_day(at, &hours))
        return false;

    stamp->day_ns = ((hours * 60 + minutes) * 60 + seconds) * SECOND + fraction_ns;
    return (hours < 24 || !stamp->has_date) && minutes < 60 && seconds <= 60;
}

bool stamp_parse_zone(const char *text, int64_t *zone_ns) {
    *zone_ns = 0;
    if (string_is_listed(text, "z utc gmt"))
        return true;

    text += string_starts(text, "UTC") ? 3 : 0;
    int sign = *text == '-' ? -1 : 1, hours, minutes = 0;
    if (!take_one_of(&text, "+-") || !take_digits(&text, 1, 2, &hours))
        return false;
    if ((take_one_of(&text, ":") || *text) && !take_digits(&text, 2, 2, &minutes))
        return false;

    *zone_ns = sign * (hours * 60 + minutes) * 60 * SECOND;
    return !*text && hours <= 14 && minutes < 60;
}

// "20240301143000", or with a T, a dash or the like before the time.
static bool take_compact(const char **at, struct stamp *stamp) {
    const char *rest = *at;
    int date[3], hours, minutes, seconds;
    if (!string_starts(rest, "20") || !take_digits(&rest, 4, 4, &date[0]) ||
        !take_digits(&rest, 2, 2, &date[1]) || !take_digits(&rest, 2, 2, &date[2]))
        return false;

    take_one_of(&rest, "T_- ");
    if (!take_digits(&rest, 2, 2, &hours) || !take_digits(&rest, 2, 2, &minutes) ||
        !take_digits(&rest, 2, 2, &seconds) || date[1] < 1 || date[1] > 12 || hours > 23 ||
        minutes > 59 || seconds > 60)
        return false;

    *stamp = (struct stamp){.has_date = true, .date = {date[0], date[1], date[2]}};
    stamp->day_ns = ((hours * 60 + minutes) * 60 + seconds) * SECOND + take_fraction_ns(&rest);
    *at = rest;
    return true;
}

// "UTC 2026" or "2026". A zone such as CST has several meanings, so the time counts as having none.
static bool take_zone_and_year(const char *at, struct stamp *stamp) {
    stamp->has_zone = string_starts(at, "UTC ") || string_starts(at, "GMT ");
    at = string_skip_blanks(at + strspn(at, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"));
    return take_digits(&at, 4, 4, &stamp->date[0]) && stamp->date[0] >= 1000 && !*at;
}

bool stamp_parse(const char *text, struct stamp *stamp) {
    *stamp = (struct stamp){0};
    stamp->has_date = take_date(&text, stamp->date);
    bool is_in_words = !stamp->has_date && take_date_in_words(&text, stamp->date);
    stamp->has_date |= is_in_words;
    if ((stamp->has_date || !take_compact(&text, stamp)) && !take_time(&text, stamp))
        return false;

    text = string_skip_blanks(text);
    if (is_in_words && stamp->date[0] == 0)
        return take_zone_and_year(text, stamp);

    stamp->has_zone = *text;
    return !stamp->has_zone || stamp_parse_zone(text, &stamp->zone_ns);
}

bool stamp_needs_order(const struct stamp *stamp) {
    return stamp->has_date && stamp->date[0] < 1000 && stamp->date[0] != stamp->date[1];
}

enum date_order stamp_order(const struct stamp *stamp) {
    if (!stamp_needs_order(stamp))
        return DATE_UNKNOWN;
    if (stamp->date[0] > 12)
        return DATE_DAY_FIRST;
    return stamp->date[1] > 12 ? DATE_MONTH_FIRST : DATE_UNKNOWN;
}

// In these years every fourth is a leap year.
static bool days_since_1970(int year, int month, int day, int64_t *days) {
    const int lengths[] = {31, year % 4 ? 28 : 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    if (year < 1970 || year > 2099 || month < 1 || month > 12 || day < 1 ||
        day > lengths[month - 1])
        return false;
    *days = (year - 1970) * 365 + (year - 1969) / 4 + day - 1;
    for (int i = 0; i + 1 < month; i++)
        *days += lengths[i];
    return true;
}

bool stamp_unix_ns(const struct stamp *stamp, enum date_order order, int64_t *unix_ns) {
    const int *date = stamp->date;
    int64_t days = 0;
    int month_at = order == DATE_DAY_FIRST;
    bool exists =
        !stamp->has_date ||
        (date[0] >= 1000 ? days_since_1970(date[0], date[1], date[2], &days)
                         : days_since_1970(date[2], date[month_at], date[1 - month_at], &days));
    *unix_ns = days * 86400 * SECOND + stamp->day_ns - stamp->zone_ns;
    return exists;
}

bool stamp_parse_utc(const char *text, int64_t *unix_ns) {
    struct stamp stamp;
    return text && stamp_parse(text, &stamp) && stamp.has_date && stamp.has_zone &&
           !stamp_needs_order(&stamp) && stamp_unix_ns(&stamp, DATE_UNKNOWN, unix_ns);
}

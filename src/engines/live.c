// Tells the recorder which lines to keep and where phases may start or end.
#include "engines/live.h"

#include <stdio.h>
#include <string.h>

#include "engines/engine.h"

// Every engine's lines are kept, since a script may start any of them.
static void judge(const void *context, enum stream_id stream, const char *line,
                  struct line_verdict *verdict) {
    const struct live_rules *live = context;
    for (size_t i = 0; i < live->rules.keywords.count && !verdict->is_needed; i++)
        verdict->is_needed = strstr(line, live->rules.keywords.items[i]);
    for (const struct engine *const *engine = ENGINES; *engine && verdict->is_needed; engine++)
        if ((*engine)->judge)
            (*engine)->judge(line, verdict);
    for (size_t i = 0; stream == STREAM_STDERR && i < live->rules.hidden_prefixes.count; i++)
        verdict->is_hidden |= string_starts(line, live->rules.hidden_prefixes.items[i]);
}

static void match(const void *context, const char *line, struct line_verdict *verdict) {
    const struct live_rules *live = context;
    const char *phase = patterns_phase(&live->patterns, line);
    if (phase) {
        verdict->is_edge = verdict->is_needed = verdict->names_phase = true;
        snprintf(verdict->phase, sizeof verdict->phase, "%s", phase);
    }
    verdict->is_needed |= live->patterns.tokens && pattern_matches(live->patterns.tokens, line);
}

bool live_rules_init(struct live_rules *live, const struct settings *settings,
                     struct error *error) {
    live->rules = (struct line_rules){.judge = judge, .context = live};
    for (const struct engine *const *engine = ENGINES; *engine; engine++)
        for (const char *const *keyword = (*engine)->keywords; *keyword; keyword++)
            strings_add(&live->rules.keywords, *keyword);
    if (!patterns_compile(settings, &live->patterns, error))
        return false;

    for (size_t i = 0; i < live->patterns.count; i++)
        strings_add(&live->rules.literals, pattern_literal(live->patterns.items[i].start));
    if (live->patterns.tokens)
        strings_add(&live->rules.literals, pattern_literal(live->patterns.tokens));
    live->rules.match = live->rules.literals.count ? match : NULL;
    return true;
}

void live_rules_free(struct live_rules *live) {
    strings_free(&live->rules.keywords);
    strings_free(&live->rules.literals);
    strings_free(&live->rules.hidden_prefixes);
    patterns_free(&live->patterns);
}

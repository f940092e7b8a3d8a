// The readers of one line or one value, of Yardstick's result files and of a sweep's changes.
#include "base/parse/json_text.h"
#include "base/parse/parse.h"
#include "base/parse/quantity.h"
#include "base/parse/stamp.h"
#include "base/units.h"
#include "bench/engine.h"
#include "compare/ledger.h"
#include "control/clock_spec.h"
#include "draw/style.h"
#include "fuzz.h"
#include "interop/yardstick_file.h"

static void read_values(const char *text) {
    struct error error;
    struct clock_spec spec;
    clock_spec_parse(text, &spec, &error);
    clock_spec_free(&spec);

    int64_t ns;
    struct stamp stamp;
    REQUIRE(!parse_duration(text, &ns) || (ns >= 0 && ns <= LONGEST_NS));
    if (stamp_parse(text, &stamp))
        stamp_unix_ns(&stamp, DATE_DAY_FIRST, &ns);
    stamp_parse_zone(text, &ns);
    quantity_parse(text, 0, &(struct quantity){0});

    const struct strings environment = {(char *[]){"HF_TOKEN=hf_0123456789", "A=b"}, 2};
    struct strings pairs = {0};
    env_file_parse_line(text, &environment, &pairs, &error);
    strings_free(&pairs);
}

// A patch must leave as many records as there were.
static void patch_records(const char *path) {
    struct yardstick_file before, after = {0};
    struct error error;
    json_t *added = json_pack("{s:i}", "energy_j", 1);
    if (yardstick_file_read(path, &before, &error) && before.records.count &&
        yardstick_file_patch(&before, (const char *const[]){"energy_j", NULL}, added, &error))
        REQUIRE(yardstick_file_read(path, &after, &error) &&
                after.records.count == before.records.count);
    json_decref(added);
    yardstick_file_free(&before);
    yardstick_file_free(&after);
}

static void replay_sweep(const char *bytes, size_t size) {
    static const char plan[] = "{\"plan\": {\"rounds\": 2}, \"arms\": [{}]}";
    struct ledger ledger;
    fuzz_file(FILE_SWEEP, plan, sizeof plan - 1);
    fuzz_file(FILE_SWEEP_CHANGES, bytes, size);
    ledger_read(fuzz_folder(), &ledger, &(struct error){""});
    for (size_t i = 0; i < ledger.attempts.count; i++)
        REQUIRE(ledger.attempts.items[i].arm == 0 && ledger.attempts.items[i].round <= 2);
    ledger_free(&ledger);
}

void fuzz(const char *bytes, size_t size) {
    read_values(bytes);
    free(shell_abridge(bytes));
    free(ollama_url(bytes));
    replay_sweep(bytes, size);
    json_decref(json_parse_leniently(bytes, size));
    patch_records(fuzz_file("results.jsonl", bytes, size));
}

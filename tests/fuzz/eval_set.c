// An eval set, as JSON lines, a JSON array or CSV. Whatever is accepted must be recordable.
#include "client/sets/sets.h"
#include "fuzz.h"

void fuzz(const char *bytes, size_t size) {
    struct strings paths = {0}, notes = {0};
    struct prompts prompts = {0};
    struct error error;
    strings_add(&paths, fuzz_file("set", bytes, size));
    const struct sets_plan plans[] = {{&paths},
                                      {&paths, {"1", "6"}},
                                      {&paths, {"question", "answer"}},
                                      {&paths, {"input", "a.b"}}};
    struct sets_plan plan = plans[size % COUNT_OF(plans)];
    bool is_accepted = sets_read(&plan, &prompts, &notes, &error);
    REQUIRE(is_accepted ? prompts.count > 0 : *error.message != '\0');
    for (size_t i = 0; is_accepted && i < prompts.count; i++) {
        json_t *event = prompt_to_json(&prompts.items[i]);
        REQUIRE(string_equal(json_text_at(event, "text"), prompts.items[i].text));
        json_decref(event);
    }
    prompts_free(&prompts);
    strings_free(&paths);
    strings_free(&notes);
}

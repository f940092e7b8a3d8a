// Which graphics cards the subject could use and did use. Only those are summed by default.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/work.h"
#include "devices/load.h"
#include "devices/names.h"

struct card {
    char *device; // such as gpu1
    const struct rail *rail;
    enum gpu_api api; // its maker's
    struct gpu_signs signs;
    enum gpu_activity { // in rising order of evidence that it worked for the subject
        ACTIVITY_IDLE,
        ACTIVITY_FOR_OTHERS, // whatever it did, it did for other programs
        ACTIVITY_UNKNOWN,
        ACTIVITY_BUSY,        // with nothing to show since when, or for whom
        ACTIVITY_STARTED,     // it began to work with the run
        ACTIVITY_FOR_SUBJECT, // the driver says so
    } activity;
    enum rail_use use;
};

struct cards {
    ARRAY_OF(struct card);
};

static enum gpu_api api_of(const char *device) {
    if (string_starts(device, "amdgpu"))
        return GPU_API_ROCM;
    return string_starts(device, "intelgpu") ? GPU_API_ONEAPI : GPU_API_CUDA;
}

// "intelgpu0-package" and "gpu0-module" belong to intelgpu0 and gpu0.
static struct card *card_of(const struct cards *cards, const struct rail *rail) {
    for (size_t i = 0; i < cards->count; i++) {
        const char *rest = string_after(rail->name, cards->items[i].device);
        if (rest && (*rest == '\0' || *rest == '-'))
            return &cards->items[i];
    }
    return NULL;
}

static void list_cards(const struct summary *summary, struct cards *cards) {
    for (size_t i = 0; i < summary->rails.count; i++) {
        const struct rail *rail = &summary->rails.items[i];
        if (!channel_is_of_card(rail->series.channel))
            continue;
        struct card *known = card_of(cards, rail);
        if (!known)
            ARRAY_PUSH(cards, (struct card){string_slice(rail->name, strcspn(rail->name, "-")),
                                            rail, api_of(rail->name)});
        else if (known->rail->state != RAIL_SOUND)
            known->rail = rail;
    }

    for (size_t i = 0; i < cards->count; i++)
        cards->items[i].signs = work_signs_of(summary, cards->items[i].rail);
}

// Vulkan reaches every maker's cards, and ignores their own variables.
static const struct visible_gpus *visible_to(const struct summary *summary,
                                             const struct card *card) {
    const struct visible_gpus *by_api = summary->recording->visible_gpus;
    const struct visible_gpus *own = &by_api[card->api], *vulkan = &by_api[GPU_API_VULKAN];
    if (summary->timeline.gpu_backend)
        return string_equal(summary->timeline.gpu_backend, "Vulkan") ? vulkan : own;
    if (!own->is_limited)
        return vulkan;
    return own->count == 0 && vulkan->count > 0 ? vulkan : own;
}

// A process of ours on a card outweighs the variables, which a script may have changed.
static bool is_hidden(const struct summary *summary, const struct card *card) {
    const struct visible_gpus *visible = visible_to(summary, card);
    if (!visible->is_limited || card->signs.our_processes > 0)
        return false;
    if (!visible->are_named)
        return visible->count == 0;
    unsigned long index = strtoul(card->device + strlen("gpu"), NULL, 10);
    return index < MOST_NAMED_GPUS && !(visible->named >> index & 1);
}

// The strongest of each sign among all the cards.
struct strongest {
    double our_processes, our_load_pct, load_pct;
};

// Such a command only waits, perhaps for a server that we do not know of.
static bool may_be_client(const struct summary *summary) {
    return work_cpus(summary) < 0.5;
}

// In a container the driver gives the host's process ids, and some drivers give no process any
// load. So a card without ours says something only if another card has them.
static bool is_for_others(const struct summary *summary, const struct gpu_signs *signs,
                          struct strongest strongest) {
    if (strongest.our_processes > 0)
        return signs->our_processes == 0 ||
               (strongest.our_load_pct >= WORK_FAINT_PCT && signs->our_load_pct == 0);

    // A program that we start has to open the card and fill its memory.
    bool is_unopened = isnan(signs->new_processes) ? signs->new_bytes < WORK_MODEL_BYTES / 8
                                                   : signs->new_processes <= 0;
    const struct recording *recording = summary->recording;
    bool was_started = recording->command.count && !recording->subject.is_outside &&
                       !recording->subject.is_unknown;
    bool may_have_served =
        may_be_client(summary) && signs->load_pct > signs->earlier_pct + WORK_MOST_BACKGROUND_PCT;
    return was_started && signs->earlier_pct >= WORK_BUSY_PCT && is_unopened && !may_have_served;
}

// A model that is split between many cards keeps each only a little busy.
static bool has_worked_lightly(const struct gpu_signs *signs, struct strongest strongest) {
    double least_pct = fmax(0, signs->background_pct) + WORK_FAINT_PCT;
    if (signs->our_processes > 0 || signs->new_bytes >= WORK_MODEL_BYTES)
        return signs->peak_load_pct >= least_pct || signs->is_brief;
    bool is_alike = isnan(signs->background_pct) && 4 * signs->load_pct >= strongest.load_pct;
    return signs->load_pct >= least_pct && (signs->has_power_risen || is_alike);
}

static enum gpu_activity activity_of(const struct summary *summary, const struct card *card,
                                     struct strongest strongest) {
    const struct gpu_signs *signs = &card->signs;
    bool has_worked = signs->has_load_risen || has_worked_lightly(signs, strongest);
    if (signs->our_load_pct >= WORK_FAINT_PCT)
        return ACTIVITY_FOR_SUBJECT;
    if (is_for_others(summary, signs, strongest))
        return has_worked || signs->background_pct >= WORK_BUSY_PCT ? ACTIVITY_FOR_OTHERS
                                                                    : ACTIVITY_IDLE;

    bool is_new =
        signs->background_pct < WORK_MOST_BACKGROUND_PCT || signs->new_bytes >= WORK_MODEL_BYTES;
    if (has_worked)
        return is_new ? ACTIVITY_STARTED : ACTIVITY_BUSY;
    if (signs->has_power_risen && (isnan(signs->load_pct) || signs->is_brief))
        return ACTIVITY_STARTED;
    if (!isnan(signs->load_pct))
        return ACTIVITY_IDLE;

    // Power alone is a weak sign, and does not outweigh the user's choice of this card.
    return signs->has_power_stayed && !visible_to(summary, card)->is_limited ? ACTIVITY_IDLE
                                                                             : ACTIVITY_UNKNOWN;
}

static void find_activity(const struct summary *summary, struct cards *cards) {
    struct strongest strongest = {0};
    for (size_t i = 0; i < cards->count; i++) {
        const struct gpu_signs *signs = &cards->items[i].signs;
        strongest.our_processes = fmax(strongest.our_processes, signs->our_processes);
        strongest.our_load_pct = fmax(strongest.our_load_pct, signs->our_load_pct);
        strongest.load_pct = fmax(strongest.load_pct, signs->load_pct);
    }
    for (size_t i = 0; i < cards->count; i++)
        cards->items[i].activity = activity_of(summary, &cards->items[i], strongest);
}

// If no card that the subject could see worked, and a hidden one did, the variable may not have
// reached the engine. Other makers' variables are also set to make an engine turn to Vulkan.
static enum rail_use use_of_hidden(const struct summary *summary, const struct card *card,
                                   enum gpu_activity busiest) {
    const struct visible_gpus *visible = visible_to(summary, card);
    bool is_cuda = visible == &summary->recording->visible_gpus[GPU_API_CUDA];
    bool may_have_leaked = is_cuda ? card->activity == ACTIVITY_STARTED && visible->count > 0
                                   : card->activity >= ACTIVITY_BUSY;
    return may_have_leaked && busiest < ACTIVITY_UNKNOWN ? USE_UNCLEAR : USE_HIDDEN;
}

// `busiest` is of the cards that the subject could see.
static enum rail_use use_of(const struct summary *summary, const struct card *card,
                            enum gpu_activity busiest) {
    if (is_hidden(summary, card))
        return use_of_hidden(summary, card, busiest);
    if (card->activity == ACTIVITY_FOR_OTHERS)
        return busiest < ACTIVITY_UNKNOWN && may_be_client(summary) ? USE_UNCLEAR : USE_OTHERS;

    // Other programs were at work on it. If the subject was too, their joules cannot be separated.
    if (card->signs.background_pct >= WORK_MOST_BACKGROUND_PCT && card->activity >= ACTIVITY_BUSY) {
        bool is_theirs = card->activity == ACTIVITY_BUSY && busiest >= ACTIVITY_STARTED &&
                         !(card->signs.our_processes > 0);
        return is_theirs ? USE_OTHERS : USE_UNCLEAR;
    }
    if (card->activity >= ACTIVITY_STARTED)
        return USE_WORKED;

    bool is_named_by_engine = busiest < ACTIVITY_UNKNOWN && card->api == GPU_API_CUDA &&
                              string_equal(summary->timeline.gpu_backend, "CUDA");
    return card->activity == ACTIVITY_IDLE && !is_named_by_engine ? USE_IDLE : USE_ASSUMED;
}

// The cards still summed under this limit whose activity is at least `least`.
static size_t count_summed(const struct summary *summary, const struct cards *cards,
                           const struct visible_gpus *visible, enum gpu_activity least) {
    size_t count = 0;
    for (size_t i = 0; i < cards->count; i++) {
        const struct card *card = &cards->items[i];
        count += card->use <= USE_WORKED && card->activity >= least &&
                 visible_to(summary, card) == visible;
    }
    return count;
}

// Where a variable tells only how many cards the subject had, they are the most active ones.
static void keep_to_count(const struct summary *summary, struct cards *cards,
                          const struct visible_gpus *visible) {
    enum gpu_activity least = ACTIVITY_FOR_SUBJECT;
    while (least > ACTIVITY_IDLE && count_summed(summary, cards, visible, least) < visible->count)
        least--;
    bool is_tie = count_summed(summary, cards, visible, least) > visible->count;

    for (size_t i = 0; i < cards->count; i++) {
        struct card *card = &cards->items[i];
        if (card->use > USE_WORKED || visible_to(summary, card) != visible ||
            card->signs.our_processes > 0)
            continue;
        if (card->activity < least)
            card->use = USE_HIDDEN;
        else if (card->activity == least && is_tie)
            card->use = USE_UNCLEAR;
    }
}

static void find_use(const struct summary *summary, struct cards *cards) {
    enum gpu_activity busiest = ACTIVITY_IDLE;
    for (size_t i = 0; i < cards->count; i++)
        if (!is_hidden(summary, &cards->items[i]) && cards->items[i].activity > busiest)
            busiest = cards->items[i].activity;
    for (size_t i = 0; i < cards->count; i++)
        cards->items[i].use = use_of(summary, &cards->items[i], busiest);

    for (enum gpu_api api = 0; api < GPU_APIS; api++) {
        const struct visible_gpus *visible = &summary->recording->visible_gpus[api];
        if (visible->is_limited && !visible->are_named)
            keep_to_count(summary, cards, visible);
    }
}

// A module holds a CPU too, so it goes with its GPU only if the work was on another.
static void mark_rails(const struct cards *cards, struct rails *rails) {
    bool is_any_summed = false;
    for (size_t i = 0; i < cards->count; i++)
        is_any_summed |= cards->items[i].use <= USE_WORKED;
    for (size_t i = 0; i < rails->count; i++) {
        struct rail *rail = &rails->items[i];
        const struct card *card = card_of(cards, rail);
        if (card && (is_any_summed || channel_is_of_card(rail->series.channel)))
            rail->use = card->use;
    }
}

static void narrow_scope(struct rails *rails, bool keeps_idle) {
    for (size_t i = 0; i < rails->count; i++) {
        struct rail *rail = &rails->items[i];
        bool is_kept = rail->use <= USE_WORKED || (keeps_idle && rail->use == USE_IDLE);
        rails->scope.items[i].is_usable = rail->state == RAIL_SOUND && is_kept;
    }
    rails_settle_scope(rails, &(struct strings){0});
}

void gpu_use_judge(struct summary *summary) {
    struct cards cards = {0};
    list_cards(summary, &cards);
    find_activity(summary, &cards);
    find_use(summary, &cards);
    mark_rails(&cards, &summary->rails);

    bool is_clear = true;
    for (size_t i = 0; i < cards.count; i++) {
        is_clear &= cards.items[i].use != USE_UNCLEAR;
        free(cards.items[i].device);
    }

    free(cards.items);
    if (summary->recording->settings.scope.count)
        return;

    narrow_scope(&summary->rails, false);
    // With no other sensor, an idle card's joules are still worth showing. They give no J/token.
    if (is_clear && !rails_have_scope(&summary->rails))
        narrow_scope(&summary->rails, true);
}

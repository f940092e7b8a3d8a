// The tree's totals over a simulated process table that behaves as macOS's does: orphans go to
// process 1, and a parent gets its child's CPU time but not its reads.
#include "os/posix/process_table.h"
#include "os/shared_pages.h"
#include "support/unit.h"

// Above any real id, and so not the test's own.
enum { INIT = 1, SERVER = 1 << 23, CHILD, GRANDCHILD, COUNT = 3 };

static struct process_reading processes[COUNT]; // a parent of 0 is no process

static struct process_reading *find(int pid) {
    return &processes[pid - SERVER];
}

static void start(int pid, int parent) {
    *find(pid) = (struct process_reading){.parent = parent};
}

static void work(int pid, double cpu_s) {
    find(pid)->usage.cpu_s += cpu_s;
    find(pid)->usage.read_bytes += 1000 * cpu_s;
    find(pid)->usage.rss_bytes = find(pid)->usage.rss_anon_bytes = 100;
}

static void end(int pid) {
    if (find(pid)->parent != INIT)
        find(find(pid)->parent)->usage.cpu_s += find(pid)->usage.cpu_s;
    for (int i = 0; i < COUNT; i++)
        processes[i].parent = processes[i].parent == pid ? INIT : processes[i].parent;
    find(pid)->parent = 0;
}

void process_table_open(struct process_table *table) {
    *table = (struct process_table){0};
}

void process_table_list(struct process_table *table, struct pids *pids) {
    (void)table;
    for (int pid = SERVER + COUNT - 1; pid >= SERVER; pid--)
        if (find(pid)->parent)
            ARRAY_PUSH(pids, pid);
    ARRAY_PUSH(pids, INIT);
}

int process_table_newest_pid(struct process_table *table) {
    return (int)++table->polls;
}

int process_table_parent(int pid) {
    return pid == INIT ? 0 : find(pid)->parent;
}

void table_entry_open(struct table_entry *process, int pid, bool keep_files_open) {
    (void)keep_files_open;
    *process = (struct table_entry){.pid = pid};
}

bool table_entry_read(struct table_entry *process, struct process_reading *reading) {
    if (find(process->pid)->parent)
        *reading = *find(process->pid);
    return find(process->pid)->parent;
}

bool table_entry_has_slept(const struct table_entry *process) {
    (void)process;
    return false;
}

void table_entry_close(struct table_entry *process) {
    (void)process;
}

void process_table_close(struct process_table *table) {
    (void)table;
}

void process_table_complete(const struct process_table *table, const struct rusage *used,
                            struct os_tree_usage *usage) {
    (void)table, (void)used, (void)usage;
}

void process_adopt_orphans(void) {
}

static void assert_totals(struct os_tree *tree, double cpu_s, double members) {
    struct os_tree_usage usage;
    assert_true(os_tree_read(tree, &usage));
    assert_near(usage.cpu_s, cpu_s, 0);
    assert_near(usage.read_bytes, 1000 * cpu_s, 0);
    assert_near(usage.rss_bytes, 100 * members, 0);
}

// Each has worked since the watch began: 1, 2 and 4 seconds.
static struct os_tree *watch_three(void) {
    struct os_tree *tree = os_tree_create();
    start(SERVER, INIT);
    work(SERVER, 50);
    os_tree_watch(tree, SERVER, &(struct pids){(int[]){SERVER}, 1, 1});
    start(CHILD, SERVER);
    start(GRANDCHILD, CHILD);
    for (int i = 0; i < COUNT; i++)
        work(SERVER + i, 1 << i);
    assert_totals(tree, 7, 3);
    return tree;
}

TEST(members_that_are_reaped_together_count_once) {
    struct os_tree *tree = watch_three();
    end(GRANDCHILD);
    end(CHILD);
    work(SERVER, 8);
    assert_totals(tree, 15, 1);
    os_tree_free(tree);
}

TEST(an_orphan_counts_while_it_lives_and_afterwards) {
    struct os_tree *tree = watch_three();
    end(CHILD);
    work(GRANDCHILD, 8);
    assert_totals(tree, 15, 2);
    end(GRANDCHILD);
    work(SERVER, 16);
    assert_totals(tree, 31, 1);
    os_tree_free(tree);
}

// Which blocks of one file each process has mapped.
enum { BLOCK_BYTES = 1 << 20, BLOCKS = 64 };
static uint64_t blocks[COUNT];
static bool hides_pages;

static double mapped_bytes(uint64_t mask) {
    return (double)__builtin_popcountll(mask) * BLOCK_BYTES;
}

enum page_count sharing_count_pages(const struct sharers *sharers, bool counts_anon,
                                    double repeated_bytes[PART_COUNT]) {
    (void)counts_anon;
    uint64_t seen = 0;
    for (size_t i = 0; i < sharers->count; i++) {
        repeated_bytes[PART_FILE] += mapped_bytes(seen & blocks[sharers->items[i].pid]);
        seen |= blocks[sharers->items[i].pid];
    }
    return hides_pages ? PAGES_HIDDEN : PAGES_COUNTED;
}

// At each step one process maps more of the file, or lets go of some.
TEST(shared_pages_never_count_twice_and_any_doubt_is_told) {
    uint64_t seed = 1;
    struct sharing sharing = {0};
    for (int step = 0; step < 3000; step++) {
        uint64_t *changed = &blocks[(int)random_between(&seed, 0, COUNT)];
        uint64_t range = UINT64_MAX >> (int)random_between(&seed, 40, BLOCKS)
                                           << (int)random_between(&seed, 0, BLOCKS);
        *changed = random_between(&seed, 0, 1) < 0.5 ? *changed | range : *changed & ~range;
        hides_pages = step / 500 % 2;

        struct os_tree_usage sum = {0};
        for (int i = 0; i < COUNT; i++) {
            double bytes = mapped_bytes(blocks[i]);
            const struct os_tree_usage own = {
                .rss_bytes = bytes, .rss_file_bytes = bytes, .count = 1};
            sharing_add(&sharing, (struct sharer){i}, &own, &sum);
        }
        sharing_subtract(&sharing, &sum);

        double true_bytes = mapped_bytes(blocks[0] | blocks[1] | blocks[2]);
        assert_true(sum.rss_bytes <= true_bytes && sum.rss_bytes == sum.rss_file_bytes);
        assert_true(sum.rss_bytes + sum.rss_doubt_bytes + 2 * BLOCK_BYTES >= true_bytes);
    }
    sharing_free(&sharing);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(members_that_are_reaped_together_count_once),
        cmocka_unit_test(an_orphan_counts_while_it_lives_and_afterwards),
        cmocka_unit_test(shared_pages_never_count_twice_and_any_doubt_is_told),
    };
    return cmocka_run_group_tests_name("tree", tests, NULL, NULL);
}
